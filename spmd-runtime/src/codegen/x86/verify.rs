//! Checks machine code with an independent decoder, iced-x86, so that a host can test code that it cannot run.

use std::collections::HashMap;

use iced_x86::{CpuidFeature, Decoder, DecoderOptions, Instruction, OpKind, Register};

use super::assembler::{Image, TracedInst};
use super::cpu::Cpu;
use super::encode::{Fields, Rm, RmKind};
use super::encodings::{self, Encoding, NO_DIGIT};
use super::frame::{FIRST_MASK, FIRST_VECTOR, RDI, RSI, RSP};

/// Pairs of a name in the table and a different mnemonic that some of its forms have.
const ALIASES: &str = "VPANDD:VPAND VPANDQ:VPAND VPANDND:VPANDN VPANDNQ:VPANDN VPORD:VPOR VPORQ:VPOR VPXORD:VPXOR \
    VPXORQ:VPXOR VROUNDPS:VRNDSCALEPS VROUNDPD:VRNDSCALEPD VROUNDSS:VRNDSCALESS VROUNDSD:VRNDSCALESD \
    VINSERTF128:VINSERTF32X4 VEXTRACTF128:VEXTRACTF32X4 VMOVD:VMOVQ";

/// Success, or what is wrong with an instruction.
type Checked = Result<(), String>;

/// Returns an error from the enclosing function unless `found` equals `expected`.
macro_rules! require_eq {
    ($property:literal, $found:expr, $expected:expr) => {
        let (found, expected) = ($found, $expected);
        if found != expected {
            return Err(format!("its {} is {found:?}, not {expected:?}", $property));
        }
    };
}

/// Every encoding that selection can emit, with its name: the table, and the encodings derived from it.
pub fn list_encodings() -> Vec<(Encoding, String)> {
    let mut all = Vec::from_iter(encodings::ALL.iter().map(|&(name, encoding)| (encoding, name.to_owned())));
    for &(name, base) in encodings::ALL {
        if let Some(ty) = name.strip_prefix("VFMADD132") {
            for (k, op) in ["MADD", "MSUB", "NMADD", "NMSUB"].into_iter().enumerate() {
                let negated = base.with_negations(k >= 2, k % 2 == 1);
                all.extend((0..3).map(|at| (negated.with_addend(at), format!("VF{op}{}{ty}", [231, 132, 213][at]))));
            }
        } else if let Some(lane) = name.strip_prefix("VPERMT2") {
            all.push((base.to_overwrite_indices(), format!("VPERMI2{lane}")));
        } else if let Some(op @ ("CMOV" | "SET")) = name.strip_suffix('O') {
            let conditions = (1..).zip("NO B AE E NE BE A S NS P NP L GE LE G".split(' '));
            all.extend(conditions.map(|(code, condition)| (base.add_to_opcode(code), format!("{op}{condition}"))));
        }
    }
    all
}

/// Checks every instruction of a traced `image`, and returns their number.
pub fn verify_image(cpu: Cpu, image: &Image) -> Result<usize, String> {
    thread_local!(static NAMES: HashMap<Encoding, String> = list_encodings().into_iter().collect());
    let code = Vec::from_iter(Decoder::new(64, &image.bytes()[..image.code_size], DecoderOptions::NONE));
    let find_inst = |offset: u64| code.binary_search_by_key(&offset, Instruction::ip).map(|index| &code[index]);
    let locate = |inst: &Instruction, problem| format!("`{inst}` at offset {:#x}: {problem}", inst.ip());
    for inst in &code {
        verify_features(cpu, inst).map_err(|problem| locate(inst, problem))?;
        if inst.op0_kind() == OpKind::NearBranch64 && find_inst(inst.near_branch64()).is_err() {
            return Err(locate(inst, "its target is not the start of an instruction".into()));
        }
    }
    for traced in &image.trace {
        let inst = find_inst(traced.offset as u64).map_err(|_| format!("no instruction starts at {traced:?}"))?;
        let name = NAMES.with(|names| names.get(&traced.encoding).cloned()).unwrap_or_default();
        verify_inst(inst, &name, traced.encoding, &traced.fields, image.pool_start as u64)
            .and_then(|()| verify_allocation(inst, traced))
            .map_err(|problem| locate(inst, problem))?;
    }
    Ok(code.len())
}

/// Checks that `inst` is valid, and that `cpu` has it.
pub fn verify_features(cpu: Cpu, inst: &Instruction) -> Checked {
    use CpuidFeature::*;
    require_eq!("validity", !inst.is_invalid(), true);
    let missing = inst.cpuid_features().iter().find(|feature| match feature {
        AVX512F | AVX512BW | AVX512CD | AVX512DQ | AVX512VL => !cpu.avx512,
        AVX512_VBMI | AVX512_VBMI2 | AVX512_BITALG | AVX512_VPOPCNTDQ => !cpu.ice_lake,
        AVX | AVX2 | FMA | BMI1 | BMI2 | LZCNT | POPCNT => false,
        _ => !matches!(feature, INTEL8086 | INTEL186 | INTEL386 | X64 | CMOV | SSE | MULTIBYTENOP),
    });
    missing.map_or(Ok(()), |feature| Err(format!("it needs {feature:?}, which {cpu:?} lacks")))
}

/// The register operands of `inst`, in the order of its Intel syntax.
pub fn list_registers(inst: &Instruction) -> Vec<Register> {
    (0..inst.op_count()).filter(|&k| inst.op_kind(k) == OpKind::Register).map(|k| inst.op_register(k)).collect()
}

/// The hardware number of `register`; 0 if it is absent.
pub fn get_number(register: Register) -> u8 {
    register.full_register().number() as u8
}

/// Checks that `inst` is the instruction `name` with the operands `fields`, and a constant pool at `pool`.
pub fn verify_inst(inst: &Instruction, name: &str, encoding: Encoding, fields: &Fields, pool: u64) -> Checked {
    if name.contains("_STORE") && fields.rm.kind != RmKind::Register {
        require_eq!("destination", inst.op0_kind(), OpKind::Memory);
    }
    let (mnemonic, name) = (format!("{:?}", inst.mnemonic()).to_uppercase(), name.split('_').next().unwrap_or(name));
    if mnemonic != name && !ALIASES.split(' ').any(|alias| alias.split_once(':') == Some((name, &mnemonic))) {
        return Err(format!("its mnemonic is {mnemonic}, not {name}"));
    }
    let (Rm { kind, base, index, scale, offset }, is_blend) = (fields.rm, name.contains("BLENDV"));
    if kind == RmKind::Pool {
        require_eq!("constant's address", inst.ip_rel_memory_address(), pool + offset as u64);
    } else if kind == RmKind::Memory {
        let found_index = (inst.memory_index() != Register::None).then(|| get_number(inst.memory_index()));
        let found = (get_number(inst.memory_base()), found_index, inst.memory_displacement64() as i32);
        require_eq!("address", found, (base, (scale != 0).then_some(index), offset));
        require_eq!("scale", inst.memory_index_scale(), u32::from(scale.max(1)));
    }
    if kind != RmKind::Register && name != "LEA" {
        let bytes = encoding.broadcast_bytes().filter(|_| fields.broadcast);
        let bytes = bytes.unwrap_or(encoding.memory_bytes(fields.size));
        require_eq!("access size", inst.memory_size().size() as u8, bytes);
    }
    let mut found = Vec::from_iter(list_registers(inst).into_iter().map(get_number));
    let mut expected = Vec::from_iter((encoding.digit == NO_DIGIT).then_some(fields.reg));
    let others = [(kind == RmKind::Register).then_some(base), is_blend.then_some(fields.imm as u8 >> 4)];
    let has_vvvv = fields.vvvv != 0 || found.len() > expected.len() + others.iter().flatten().count();
    expected.extend(has_vvvv.then_some(fields.vvvv).into_iter().chain(others.into_iter().flatten()));
    if matches!(name, "BZHI" | "SHLX" | "SHRX" | "SARX") && kind == RmKind::Register {
        // These name `vvvv` after `rm`.
        found.swap(1, 2);
    } else if found.iter().rev().eq(&expected) {
        // Stores and extractions name `rm` first, and masked stores name their mask before their data.
        found.reverse();
    }
    require_eq!("register list", found, expected);
    let options = (get_number(inst.op_mask()), inst.zeroing_masking(), inst.is_broadcast());
    require_eq!("write mask, zeroing and broadcast", options, (fields.mask, fields.zeroing, fields.broadcast));
    if encoding.imm_bytes != 0 && !is_blend {
        require_eq!("immediate", inst.immediate(inst.op_count() - 1) as i32, fields.imm);
    }
    Ok(())
}

/// Checks that `inst` has the vector length that was selected, and names the allocator's registers in their classes.
fn verify_allocation(inst: &Instruction, traced: &TracedInst) -> Checked {
    let mut registers = list_registers(inst);
    registers.extend([inst.memory_base(), inst.memory_index(), inst.op_mask()]);
    let vector_length = registers.iter().filter(|register| register.is_vector_register()).map(|vector| vector.size());
    // A narrowing conversion has its widest operand in memory.
    if let Some(length) = vector_length.max().filter(|_| !inst.is_broadcast()) {
        require_eq!("vector length", length.max(inst.memory_size().size()) as u8, traced.fields.size.max(16));
    }
    let named = registers.into_iter().fold(0, |set, register| match register {
        _ if register.is_gpr() => set | 1 << get_number(register),
        _ if register.is_k() => set | 1 << (FIRST_MASK + get_number(register)),
        _ if register.is_vector_register() => set | 1 << (FIRST_VECTOR + get_number(register)),
        _ => set,
    });
    if let Some((required, optional)) = traced.allocation {
        let ignored = optional & !required | RSP.bit() | RSI.bit() | RDI.bit();
        require_eq!("register set", named & !ignored, required);
    }
    Ok(())
}
