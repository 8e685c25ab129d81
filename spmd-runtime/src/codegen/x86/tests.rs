//! Encodes every instruction in every operand form, and decodes the bytes with iced-x86.

use iced_x86::{Decoder, DecoderOptions, EncodingKind, Instruction, Register};
use spmd_ir::ssa::Function;

use super::Cpu;
use super::encode::{Fields, MAX_WRITE_BYTES, Rm, RmKind, encode};
use super::encodings::{self, Encoding, MemorySize, Scheme, WBit};
use super::verify::*;
use crate::codegen::DataAddresses;

/// Encodings whose `rm` is always a register, or always memory.
const ONLY_REGISTER: &[&str] =
    &["KAND", "KOR", "KXOR", "KXNOR", "KNOT", "KTEST", "KUNPCK", "KSHIFT", "VMOVMSK", "VPMOVMSK", "VPCOMPRESS"];
const ONLY_MEMORY: &[&str] = &["LEA", "PREFETCH", "VMOVNT", "VPMASKMOV", "VMOVSS", "VMOVSD", "KMOVQ_STORE"];

fn decode(encoding: Encoding, fields: &Fields) -> Option<Instruction> {
    let mut bytes = [0; MAX_WRITE_BYTES];
    let len = encode(encoding, fields, &mut bytes);
    let inst = Decoder::new(64, &bytes[..len], DecoderOptions::NONE).decode();
    assert!(inst.is_invalid() || inst.len() == len, "{encoding:?} with {fields:?} has the wrong length");
    (!inst.is_invalid()).then_some(inst)
}

/// An encoding with operands that are valid and all different.
struct OperandForm {
    name: String,
    encoding: Encoding,
    fields: Fields,
}

impl OperandForm {
    /// Every valid combination of size, operand kind and options for an encoding.
    fn list_for(name: &str, encoding: Encoding) -> Vec<Self> {
        let has_prefix = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        let is_vsib = has_prefix(&["VPGATHER", "VPSCATTER"]);
        let is_scalar = (name.ends_with("SS") || name.ends_with("SD")) && encoding.memory_size != MemorySize::Bcst;
        let sizes: &[u8] = match encoding.scheme {
            _ if name == "MOV_STORE" => &[2, 4, 8],
            _ if encoding.w_bit == WBit::Sz => &[4, 8],
            Scheme::Leg => &[4],
            Scheme::Vex => &[16, 32],
            _ if is_scalar || name.starts_with("VMOVS") => &[16],
            _ => &[16, 32, 64],
        };
        let only_register = has_prefix(ONLY_REGISTER) || encoding.scheme != Scheme::Any && name.ends_with("_FROM");
        let in_memory = if is_vsib { Rm { index: 6, scale: 1, ..Rm::memory(3, 0) } } else { Rm::memory(3, 0) };
        let rm_operands = [(!has_prefix(ONLY_MEMORY)).then_some(Rm::reg(3)), (!only_register).then_some(in_memory)];
        let mut forms = Vec::new();
        for (&size, rm) in sizes.iter().flat_map(|size| rm_operands.into_iter().flatten().map(move |rm| (size, rm))) {
            let mut options = vec![(0, false, false)];
            if matches!(encoding.scheme, Scheme::Evex | Scheme::Any) {
                options.extend([(5, false, false), (7, true, false)]);
                options.extend((rm == in_memory && encoding.broadcast_bytes().is_some()).then_some((0, false, true)));
            }
            for (mask, zeroing, broadcast) in options {
                let fields = Fields { mask, zeroing, broadcast, imm: 0x30, ..Fields::new(size, 1, rm) };
                // An instruction without a `vvvv` operand is invalid unless that field is clear.
                let tried = [2, 0].into_iter().skip(usize::from(encoding.scheme == Scheme::Leg));
                let valid = tried.map(|vvvv| Fields { vvvv, ..fields }).find(|form| decode(encoding, form).is_some());
                assert!(valid.is_some() || !broadcast || is_vsib || size < 64 || name.starts_with("VPERM2"), "{name}");
                forms.extend(valid.map(|fields| Self { name: name.into(), encoding, fields }));
            }
        }
        assert!(!forms.is_empty(), "{name} has no valid form");
        forms
    }

    /// Checks that `fields` decode to this instruction with the same operands, on the oldest CPU that may get it.
    fn check(&self, fields: Fields) {
        let Self { name, encoding, .. } = self;
        let inst = decode(*encoding, &fields).unwrap_or_else(|| panic!("{name} with {fields:?} is invalid"));
        let avx512 = inst.encoding() == EncodingKind::EVEX || name.starts_with('K');
        let cpu = Cpu { avx512, ice_lake: name == "VPERMI2B" || encodings::ICE_LAKE.contains(encoding), ..Cpu::ZEN_2 };
        let result = verify_inst(&inst, name, *encoding, &fields, inst.len() as u64).and(verify_features(cpu, &inst));
        assert_eq!(result, Ok(()), "{name} with {fields:?}");
    }

    /// The valid numbers of the register operand that now has the number `current`.
    fn register_range(&self, current: u8) -> std::ops::Range<u8> {
        let inst = decode(self.encoding, &self.fields).unwrap();
        let has_evex = matches!(self.encoding.scheme, Scheme::Evex | Scheme::Any);
        let gathers_by_vex = self.name.contains("GATHER") && self.fields.mask == 0;
        let mut all = list_registers(&inst).into_iter().chain([inst.memory_index()]);
        0..match all.find(|&register| register != Register::None && get_number(register) == current) {
            None => 0,
            Some(register) if register.is_k() => 8,
            Some(register) if register.is_vector_register() && has_evex && !gathers_by_vex => 32,
            Some(_) => 16,
        }
    }
}

fn list_forms() -> impl Iterator<Item = OperandForm> {
    list_encodings().into_iter().flat_map(|(encoding, name)| OperandForm::list_for(&name, encoding))
}

#[test]
fn every_encoding_accepts_every_register() {
    for form in list_forms() {
        let fields = form.fields;
        // A gather is invalid if two of its registers are the same.
        let distinct = |reg: &u8| !form.name.contains("GATHER") || ![1, 2, 6].contains(reg);
        form.check(fields);
        form.register_range(1).filter(distinct).for_each(|reg| form.check(Fields { reg, ..fields }));
        form.register_range(2).filter(distinct).for_each(|vvvv| form.check(Fields { vvvv, ..fields }));
        if fields.rm.kind == RmKind::Register {
            form.register_range(3).for_each(|rm| form.check(Fields { rm: Rm::reg(rm), ..fields }));
        }
    }
}

#[test]
fn every_encoding_accepts_every_address() {
    for form in list_forms().filter(|form| form.fields.rm.kind == RmKind::Memory) {
        let (plain, is_vsib) = (form.fields.rm, form.fields.rm.scale != 0);
        let check = |rm| form.check(Fields { rm, ..form.fields });
        (0..16).for_each(|base| check(Rm { base, ..plain }));
        for offset in [1, -1, 4, 8, 16, 64, 127, 128, -128, -129, 508, 8128, 8192, -8192, -8256, i32::MAX, i32::MIN] {
            check(Rm { base: 12, offset, ..plain });
        }
        let indices = if is_vsib { form.register_range(6) } else { 0..16 };
        for index in indices.filter(|&index| if is_vsib { index > 2 } else { index != 4 }) {
            check(Rm { index, scale: 1 << (index % 4), ..Rm::memory(13, 64 * i32::from(index % 3)) });
        }
        if !is_vsib {
            check(Rm::pool(192));
        }
    }
}

#[test]
fn immediates_take_their_shortest_form() {
    for form in list_forms().filter(|form| form.encoding.imm_bytes == 4) {
        for imm in [0, 127, 128, -128, -129, i32::MAX, i32::MIN] {
            form.check(Fields { imm, ..form.fields });
        }
    }
    let add = |imm| decode(encodings::ADD_IMM, &Fields { imm, ..Fields::new(8, 0, Rm::reg(1)) }).unwrap().len();
    assert_eq!([add(127), add(128)], [4, 7]);
}

#[test]
fn the_verifier_detects_every_flipped_bit_of_a_masked_instruction() {
    let text =
        "v0: u64 = arg arguments\nv1: f32x16 = load [v0]\nv2: m32x16 = lt v1, 3.0\nstore [v0 + 64], v1 if v2\nreturn 0";
    let mut image = Cpu::ZEN_4.assemble_traced(&text.parse::<Function>().unwrap(), DataAddresses::default());
    assert_eq!(verify_image(Cpu::ZEN_4, &image).map(drop), Ok(()));
    assert!(verify_image(Cpu::ZEN_2, &image).unwrap_err().contains("needs AVX512F"));
    let store = image.trace.iter().find(|traced| traced.fields.mask != 0).unwrap().offset;
    // Without an index register, the CPU ignores the X bit of EVEX.
    for bit in (0..7 * 8).filter(|&bit| bit != 8 + 6) {
        image.buffer[store + bit / 8] ^= 1 << (bit % 8);
        assert!(verify_image(Cpu::ZEN_4, &image).is_err(), "bit {bit}");
        image.buffer[store + bit / 8] ^= 1 << (bit % 8);
    }
}
