//! The encoding of every instruction that the back end uses. A test decodes each one with iced-x86.

/// Which prefixes can carry an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scheme {
    /// Legacy prefixes and REX.
    Leg,
    Vex,
    Evex,
    /// VEX where it is enough, else EVEX.
    Any,
}

/// The W bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WBit {
    W0,
    W1,
    /// Set under EVEX only.
    E1,
    /// Set for 64-bit operands.
    Sz,
}

/// How much a memory operand reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemorySize {
    /// The operand size, or under EVEX one lane, which W sizes, for all.
    Bcst,
    /// Half the operand size, or under EVEX four bytes for all lanes.
    HalfBcst,
    Full,
    Half,
    Quarter,
    Eighth,
    B1,
    B2,
    B4,
    B8,
    B16,
    B32,
}

/// One instruction's encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(align(8))]
pub struct Encoding {
    pub scheme: Scheme,
    /// The mandatory prefix, numbered as in VEX: none, 66, F3, F2.
    pub prefix: u8,
    /// The opcode map, numbered as in VEX: none, 0F, 0F 38, 0F 3A.
    pub map: u8,
    pub opcode: u8,
    pub w_bit: WBit,
    pub memory_size: MemorySize,
    /// The opcode extension in ModRM's `reg` field, or [`NO_DIGIT`] if that field names a register.
    pub digit: u8,
    /// The size of the immediate.
    pub imm_bytes: u8,
}

impl Encoding {
    /// The encoding whose opcode is greater by `offset`.
    pub const fn add_to_opcode(self, offset: u8) -> Self {
        Self { opcode: self.opcode + offset, ..self }
    }

    /// For a `VFMADD132` encoding, the one that negates its product or its addend.
    pub const fn with_negations(self, product: bool, addend: bool) -> Self {
        self.add_to_opcode(4 * product as u8 + 2 * addend as u8)
    }

    /// For an FMA encoding in the order 132, the one whose addend is the operand at `index`, counted from 0.
    pub const fn with_addend(self, index: usize) -> Self {
        self.add_to_opcode([0x20, 0, 0x10][index])
    }

    /// For a `VPERMT2` encoding, the `VPERMI2` one.
    pub const fn to_overwrite_indices(self) -> Self {
        Self { opcode: self.opcode - 8, ..self }
    }

    /// The size of the memory operand, for operands of `size` bytes.
    #[inline]
    pub fn memory_bytes(self, size: u8) -> u8 {
        let size = if self.scheme == Scheme::Leg || self.w_bit == WBit::Sz { size } else { size.max(16) };
        match self.memory_size {
            MemorySize::Bcst | MemorySize::Full => size,
            MemorySize::HalfBcst | MemorySize::Half => size / 2,
            MemorySize::Quarter => size / 4,
            MemorySize::Eighth => size / 8,
            fixed => 1 << (fixed as u8 - MemorySize::B1 as u8),
        }
    }

    /// The size of the lane that EVEX can broadcast from memory.
    #[inline]
    pub fn broadcast_bytes(self) -> Option<u8> {
        let bytes = if self.w_bit == WBit::W0 { 4 } else { 8 };
        (matches!(self.memory_size, MemorySize::Bcst | MemorySize::HalfBcst) && self.scheme != Scheme::Vex)
            .then_some(bytes)
    }
}

pub const NO_DIGIT: u8 = 8;

/// The encodings that need more than AVX-512 F, BW, CD, DQ and VL.
pub const ICE_LAKE: [Encoding; 8] =
    [VPOPCNTB, VPOPCNTW, VPOPCNTD, VPOPCNTQ, VPERMB, VPERMT2B, VPCOMPRESSB, VPCOMPRESSW];

const NP: u8 = 0;
const P66: u8 = 1;
const PF3: u8 = 2;
const PF2: u8 = 3;

/// Each entry reads `NAME: scheme prefix map opcode W memory-size`, then `/digit` and `+immediate bytes` if it has
/// them. The name is the mnemonic, up to any underscore.
macro_rules! encodings {
    ($($name:ident: $scheme:ident $prefix:ident $map:literal $opcode:literal $w_bit:ident $memory_size:ident
        $(/$digit:literal)? $(+$imm:literal)?;)*) => {
        $(pub const $name: Encoding = Encoding {
            scheme: Scheme::$scheme,
            prefix: $prefix,
            map: $map,
            opcode: $opcode,
            w_bit: WBit::$w_bit,
            memory_size: MemorySize::$memory_size,
            digit: [$($digit,)? NO_DIGIT][0],
            imm_bytes: [$($imm,)? 0][0],
        };)*

        /// Every encoding with its name.
        pub const ALL: &[(&str, Encoding)] = &[$((stringify!($name), $name)),*];
    };
}

encodings! {
    // General registers.
    ADD:               Leg  NP  0 0x03 Sz Full;             OR:                Leg  NP  0 0x0B Sz Full;
    AND:               Leg  NP  0 0x23 Sz Full;             SUB:               Leg  NP  0 0x2B Sz Full;
    XOR:               Leg  NP  0 0x33 Sz Full;             CMP:               Leg  NP  0 0x3B Sz Full;
    ADD_IMM:           Leg  NP  0 0x81 Sz Full /0 +4;       OR_IMM:            Leg  NP  0 0x81 Sz Full /1 +4;
    AND_IMM:           Leg  NP  0 0x81 Sz Full /4 +4;       SUB_IMM:           Leg  NP  0 0x81 Sz Full /5 +4;
    XOR_IMM:           Leg  NP  0 0x81 Sz Full /6 +4;       CMP_IMM:           Leg  NP  0 0x81 Sz Full /7 +4;
    TEST:              Leg  NP  0 0x85 Sz Full;             TEST_BYTE:         Leg  NP  0 0x84 W0 B1;
    TEST_IMM:          Leg  NP  0 0xF7 Sz Full /0 +4;       NOT:               Leg  NP  0 0xF7 Sz Full /2;
    NEG:               Leg  NP  0 0xF7 Sz Full /3;          MUL:               Leg  NP  0 0xF7 Sz Full /4;
    IMUL_WIDE:         Leg  NP  0 0xF7 Sz Full /5;          DIV:               Leg  NP  0 0xF7 Sz Full /6;
    IDIV:              Leg  NP  0 0xF7 Sz Full /7;          IMUL:              Leg  NP  1 0xAF Sz Full;
    IMUL_IMM:          Leg  NP  0 0x69 Sz Full +4;          SHL:               Leg  NP  0 0xC1 Sz Full /4 +1;
    SHR:               Leg  NP  0 0xC1 Sz Full /5 +1;       SAR:               Leg  NP  0 0xC1 Sz Full /7 +1;
    LEA:               Leg  NP  0 0x8D Sz Full;             MOV:               Leg  NP  0 0x8B Sz Full;
    MOV_STORE:         Leg  NP  0 0x89 Sz Full;             MOV_STORE_BYTE:    Leg  NP  0 0x88 W0 B1;
    MOV_IMM:           Leg  NP  0 0xC7 Sz Full /0 +4;       MOVZX_BYTE:        Leg  NP  1 0xB6 Sz B1;
    MOVZX_WORD:        Leg  NP  1 0xB7 Sz B2;               MOVSX_BYTE:        Leg  NP  1 0xBE Sz B1;
    MOVSX_WORD:        Leg  NP  1 0xBF Sz B2;               MOVSXD:            Leg  NP  0 0x63 W1 B4;
    CMOVO:             Leg  NP  1 0x40 Sz Full;             SETO:              Leg  NP  1 0x90 W0 B1 /0;
    POPCNT:            Leg  PF3 1 0xB8 Sz Full;             TZCNT:             Leg  PF3 1 0xBC Sz Full;
    LZCNT:             Leg  PF3 1 0xBD Sz Full;             PREFETCHT0:        Leg  NP  1 0x18 W0 B1 /1;
    ANDN:              Vex  NP  2 0xF2 Sz Full;             BZHI:              Vex  NP  2 0xF5 Sz Full;
    SHLX:              Vex  P66 2 0xF7 Sz Full;             SARX:              Vex  PF3 2 0xF7 Sz Full;
    SHRX:              Vex  PF2 2 0xF7 Sz Full;             RORX:              Vex  PF2 3 0xF0 Sz Full +1;

    // Mask registers.
    KANDW:             Vex  NP  1 0x41 W0 B8;               KANDD:             Vex  P66 1 0x41 W1 B8;
    KANDQ:             Vex  NP  1 0x41 W1 B8;               KANDNW:            Vex  NP  1 0x42 W0 B8;
    KANDND:            Vex  P66 1 0x42 W1 B8;               KANDNQ:            Vex  NP  1 0x42 W1 B8;
    KORW:              Vex  NP  1 0x45 W0 B8;               KORD:              Vex  P66 1 0x45 W1 B8;
    KORQ:              Vex  NP  1 0x45 W1 B8;               KXORW:             Vex  NP  1 0x47 W0 B8;
    KXORD:             Vex  P66 1 0x47 W1 B8;               KXORQ:             Vex  NP  1 0x47 W1 B8;
    KXNORQ:            Vex  NP  1 0x46 W1 B8;               KNOTW:             Vex  NP  1 0x44 W0 B8;
    KNOTD:             Vex  P66 1 0x44 W1 B8;               KNOTQ:             Vex  NP  1 0x44 W1 B8;
    KORTESTB:          Vex  P66 1 0x98 W0 B8;               KORTESTW:          Vex  NP  1 0x98 W0 B8;
    KORTESTD:          Vex  P66 1 0x98 W1 B8;               KORTESTQ:          Vex  NP  1 0x98 W1 B8;
    KTESTB:            Vex  P66 1 0x99 W0 B8;               KTESTW:            Vex  NP  1 0x99 W0 B8;
    KTESTD:            Vex  P66 1 0x99 W1 B8;               KTESTQ:            Vex  NP  1 0x99 W1 B8;
    KUNPCKBW:          Vex  P66 1 0x4B W0 B8;               KUNPCKWD:          Vex  NP  1 0x4B W0 B8;
    KUNPCKDQ:          Vex  NP  1 0x4B W1 B8;               KSHIFTLW:          Vex  P66 3 0x32 W1 B8 +1;
    KSHIFTRQ:          Vex  P66 3 0x31 W1 B8 +1;            KMOVQ:             Vex  NP  1 0x90 W1 B8;
    KMOVQ_STORE:       Vex  NP  1 0x91 W1 B8;               KMOVQ_FROM:        Vex  PF2 1 0x92 W1 B8;
    KMOVB_TO:          Vex  P66 1 0x93 W0 B8;               KMOVW_TO:          Vex  NP  1 0x93 W0 B8;
    KMOVD_TO:          Vex  PF2 1 0x93 W0 B8;               KMOVQ_TO:          Vex  PF2 1 0x93 W1 B8;

    // Floats.
    VADDPS:            Any  NP  1 0x58 W0 Bcst;             VADDPD:            Any  P66 1 0x58 E1 Bcst;
    VADDSS:            Any  PF3 1 0x58 W0 B4;               VADDSD:            Any  PF2 1 0x58 E1 B8;
    VMULPS:            Any  NP  1 0x59 W0 Bcst;             VMULPD:            Any  P66 1 0x59 E1 Bcst;
    VMULSS:            Any  PF3 1 0x59 W0 B4;               VMULSD:            Any  PF2 1 0x59 E1 B8;
    VSUBPS:            Any  NP  1 0x5C W0 Bcst;             VSUBPD:            Any  P66 1 0x5C E1 Bcst;
    VSUBSS:            Any  PF3 1 0x5C W0 B4;               VSUBSD:            Any  PF2 1 0x5C E1 B8;
    VMINPS:            Any  NP  1 0x5D W0 Bcst;             VMINPD:            Any  P66 1 0x5D E1 Bcst;
    VMINSS:            Any  PF3 1 0x5D W0 B4;               VMINSD:            Any  PF2 1 0x5D E1 B8;
    VDIVPS:            Any  NP  1 0x5E W0 Bcst;             VDIVPD:            Any  P66 1 0x5E E1 Bcst;
    VDIVSS:            Any  PF3 1 0x5E W0 B4;               VDIVSD:            Any  PF2 1 0x5E E1 B8;
    VMAXPS:            Any  NP  1 0x5F W0 Bcst;             VMAXPD:            Any  P66 1 0x5F E1 Bcst;
    VMAXSS:            Any  PF3 1 0x5F W0 B4;               VMAXSD:            Any  PF2 1 0x5F E1 B8;
    VSQRTPS:           Any  NP  1 0x51 W0 Bcst;             VSQRTPD:           Any  P66 1 0x51 E1 Bcst;
    VSQRTSS:           Any  PF3 1 0x51 W0 B4;               VSQRTSD:           Any  PF2 1 0x51 E1 B8;
    VROUNDPS:          Any  P66 3 0x08 W0 Bcst +1;          VROUNDPD:          Any  P66 3 0x09 E1 Bcst +1;
    VROUNDSS:          Any  P66 3 0x0A W0 B4 +1;            VROUNDSD:          Any  P66 3 0x0B E1 B8 +1;
    VFMADD132PS:       Any  P66 2 0x98 W0 Bcst;             VFMADD132PD:       Any  P66 2 0x98 W1 Bcst;
    VFMADD132SS:       Any  P66 2 0x99 W0 B4;               VFMADD132SD:       Any  P66 2 0x99 W1 B8;
    VRANGEPS:          Evex P66 3 0x50 W0 Bcst +1;          VRANGEPD:          Evex P66 3 0x50 W1 Bcst +1;
    VCMPPS:            Vex  NP  1 0xC2 W0 Full +1;          VCMPPD:            Vex  P66 1 0xC2 W0 Full +1;
    VCMPPS_K:          Evex NP  1 0xC2 W0 Bcst +1;          VCMPPD_K:          Evex P66 1 0xC2 W1 Bcst +1;
    VUCOMISS:          Any  NP  1 0x2E W0 B4;               VUCOMISD:          Any  P66 1 0x2E E1 B8;
    VANDPS:            Any  NP  1 0x54 W0 Bcst;             VANDPD:            Any  P66 1 0x54 E1 Bcst;
    VXORPS:            Any  NP  1 0x57 W0 Bcst;             VXORPD:            Any  P66 1 0x57 E1 Bcst;

    // Conversions.
    VCVTDQ2PS:         Any  NP  1 0x5B W0 Bcst;             VCVTUDQ2PS:        Evex PF2 1 0x7A W0 Bcst;
    VCVTQQ2PD:         Evex PF3 1 0xE6 W1 Bcst;             VCVTUQQ2PD:        Evex PF3 1 0x7A W1 Bcst;
    VCVTTPS2DQ:        Any  PF3 1 0x5B W0 Bcst;             VCVTTPS2UDQ:       Evex NP  1 0x78 W0 Bcst;
    VCVTTPD2QQ:        Evex P66 1 0x7A W1 Bcst;             VCVTTPD2UQQ:       Evex P66 1 0x78 W1 Bcst;
    VCVTDQ2PD:         Any  PF3 1 0xE6 W0 HalfBcst;         VCVTUDQ2PD:        Evex PF3 1 0x7A W0 HalfBcst;
    VCVTPS2PD:         Any  NP  1 0x5A W0 HalfBcst;         VCVTPD2PS:         Any  P66 1 0x5A E1 Bcst;
    VCVTTPS2QQ:        Evex P66 1 0x7A W0 HalfBcst;         VCVTTPS2UQQ:       Evex P66 1 0x78 W0 HalfBcst;
    VCVTQQ2PS:         Evex NP  1 0x5B W1 Bcst;             VCVTUQQ2PS:        Evex PF2 1 0x7A W1 Bcst;
    VCVTTPD2DQ:        Any  P66 1 0xE6 E1 Bcst;             VCVTTPD2UDQ:       Evex NP  1 0x78 W1 Bcst;
    VCVTSS2SD:         Any  PF3 1 0x5A W0 B4;               VCVTSD2SS:         Any  PF2 1 0x5A E1 B8;
    VCVTSI2SS:         Any  PF3 1 0x2A Sz Full;             VCVTSI2SD:         Any  PF2 1 0x2A Sz Full;
    VCVTUSI2SS:        Evex PF3 1 0x7B Sz Full;             VCVTUSI2SD:        Evex PF2 1 0x7B Sz Full;
    VCVTTSS2SI:        Any  PF3 1 0x2C Sz B4;               VCVTTSD2SI:        Any  PF2 1 0x2C Sz B8;
    VCVTTSS2USI:       Evex PF3 1 0x78 Sz B4;               VCVTTSD2USI:       Evex PF2 1 0x78 Sz B8;
    VPMOVSXBW:         Any  P66 2 0x20 W0 Half;             VPMOVSXBD:         Any  P66 2 0x21 W0 Quarter;
    VPMOVSXBQ:         Any  P66 2 0x22 W0 Eighth;           VPMOVSXWD:         Any  P66 2 0x23 W0 Half;
    VPMOVSXWQ:         Any  P66 2 0x24 W0 Quarter;          VPMOVSXDQ:         Any  P66 2 0x25 W0 Half;
    VPMOVZXBW:         Any  P66 2 0x30 W0 Half;             VPMOVZXBD:         Any  P66 2 0x31 W0 Quarter;
    VPMOVZXBQ:         Any  P66 2 0x32 W0 Eighth;           VPMOVZXWD:         Any  P66 2 0x33 W0 Half;
    VPMOVZXWQ:         Any  P66 2 0x34 W0 Quarter;          VPMOVZXDQ:         Any  P66 2 0x35 W0 Half;
    VPMOVWB:           Evex PF3 2 0x30 W0 Half;             VPMOVDB:           Evex PF3 2 0x31 W0 Quarter;
    VPMOVQB:           Evex PF3 2 0x32 W0 Eighth;           VPMOVDW:           Evex PF3 2 0x33 W0 Half;
    VPMOVQW:           Evex PF3 2 0x34 W0 Quarter;          VPMOVQD:           Evex PF3 2 0x35 W0 Half;
    VPACKSSWB:         Any  P66 1 0x63 W0 Full;             VPACKSSDW:         Any  P66 1 0x6B W0 Bcst;
    VPACKUSWB:         Any  P66 1 0x67 W0 Full;             VPACKUSDW:         Any  P66 2 0x2B W0 Bcst;

    // Integer vectors.
    VPADDB:            Any  P66 1 0xFC W0 Full;             VPADDW:            Any  P66 1 0xFD W0 Full;
    VPADDD:            Any  P66 1 0xFE W0 Bcst;             VPADDQ:            Any  P66 1 0xD4 E1 Bcst;
    VPSUBB:            Any  P66 1 0xF8 W0 Full;             VPSUBW:            Any  P66 1 0xF9 W0 Full;
    VPSUBD:            Any  P66 1 0xFA W0 Bcst;             VPSUBQ:            Any  P66 1 0xFB E1 Bcst;
    VPADDSB:           Any  P66 1 0xEC W0 Full;             VPADDSW:           Any  P66 1 0xED W0 Full;
    VPADDUSB:          Any  P66 1 0xDC W0 Full;             VPADDUSW:          Any  P66 1 0xDD W0 Full;
    VPSUBSB:           Any  P66 1 0xE8 W0 Full;             VPSUBSW:           Any  P66 1 0xE9 W0 Full;
    VPSUBUSB:          Any  P66 1 0xD8 W0 Full;             VPSUBUSW:          Any  P66 1 0xD9 W0 Full;
    VPMINSB:           Any  P66 2 0x38 W0 Full;             VPMINSW:           Any  P66 1 0xEA W0 Full;
    VPMINSD:           Any  P66 2 0x39 W0 Bcst;             VPMINSQ:           Evex P66 2 0x39 W1 Bcst;
    VPMINUB:           Any  P66 1 0xDA W0 Full;             VPMINUW:           Any  P66 2 0x3A W0 Full;
    VPMINUD:           Any  P66 2 0x3B W0 Bcst;             VPMINUQ:           Evex P66 2 0x3B W1 Bcst;
    VPMAXSB:           Any  P66 2 0x3C W0 Full;             VPMAXSW:           Any  P66 1 0xEE W0 Full;
    VPMAXSD:           Any  P66 2 0x3D W0 Bcst;             VPMAXSQ:           Evex P66 2 0x3D W1 Bcst;
    VPMAXUB:           Any  P66 1 0xDE W0 Full;             VPMAXUW:           Any  P66 2 0x3E W0 Full;
    VPMAXUD:           Any  P66 2 0x3F W0 Bcst;             VPMAXUQ:           Evex P66 2 0x3F W1 Bcst;
    VPABSB:            Any  P66 2 0x1C W0 Full;             VPABSW:            Any  P66 2 0x1D W0 Full;
    VPABSD:            Any  P66 2 0x1E W0 Bcst;             VPABSQ:            Evex P66 2 0x1F W1 Bcst;
    VPOPCNTB:          Evex P66 2 0x54 W0 Full;             VPOPCNTW:          Evex P66 2 0x54 W1 Full;
    VPOPCNTD:          Evex P66 2 0x55 W0 Bcst;             VPOPCNTQ:          Evex P66 2 0x55 W1 Bcst;
    VPLZCNTD:          Evex P66 2 0x44 W0 Bcst;             VPLZCNTQ:          Evex P66 2 0x44 W1 Bcst;
    VPMADDWD:          Any  P66 1 0xF5 W0 Full;
    VPMULLW:           Any  P66 1 0xD5 W0 Full;             VPMULLD:           Any  P66 2 0x40 W0 Bcst;
    VPMULLQ:           Evex P66 2 0x40 W1 Bcst;             VPMULHW:           Any  P66 1 0xE5 W0 Full;
    VPMULHUW:          Any  P66 1 0xE4 W0 Full;             VPMULDQ:           Any  P66 2 0x28 E1 Bcst;
    VPMULUDQ:          Any  P66 1 0xF4 E1 Bcst;             VPANDD:            Any  P66 1 0xDB W0 Bcst;
    VPANDQ:            Any  P66 1 0xDB E1 Bcst;             VPANDND:           Any  P66 1 0xDF W0 Bcst;
    VPANDNQ:           Any  P66 1 0xDF E1 Bcst;             VPORD:             Any  P66 1 0xEB W0 Bcst;
    VPORQ:             Any  P66 1 0xEB E1 Bcst;             VPXORD:            Any  P66 1 0xEF W0 Bcst;
    VPXORQ:            Any  P66 1 0xEF E1 Bcst;             VPTERNLOGD:        Evex P66 3 0x25 W0 Bcst +1;
    VPTERNLOGQ:        Evex P66 3 0x25 W1 Bcst +1;          VPSLLW_IMM:        Any  P66 1 0x71 W0 Full /6 +1;
    VPSLLD_IMM:        Any  P66 1 0x72 W0 Bcst /6 +1;       VPSLLQ_IMM:        Any  P66 1 0x73 E1 Bcst /6 +1;
    VPSRLW_IMM:        Any  P66 1 0x71 W0 Full /2 +1;       VPSRLD_IMM:        Any  P66 1 0x72 W0 Bcst /2 +1;
    VPSRLQ_IMM:        Any  P66 1 0x73 E1 Bcst /2 +1;       VPSRAW_IMM:        Any  P66 1 0x71 W0 Full /4 +1;
    VPSRAD_IMM:        Any  P66 1 0x72 W0 Bcst /4 +1;       VPSRAQ_IMM:        Evex P66 1 0x72 W1 Bcst /4 +1;
    VPSLLW:            Any  P66 1 0xF1 W0 B16;              VPSRLW:            Any  P66 1 0xD1 W0 B16;
    VPSRAW:            Any  P66 1 0xE1 W0 B16;              VPSLLVW:           Evex P66 2 0x12 W1 Full;
    VPSLLVD:           Any  P66 2 0x47 W0 Bcst;             VPSLLVQ:           Any  P66 2 0x47 W1 Bcst;
    VPSRLVW:           Evex P66 2 0x10 W1 Full;             VPSRLVD:           Any  P66 2 0x45 W0 Bcst;
    VPSRLVQ:           Any  P66 2 0x45 W1 Bcst;             VPSRAVW:           Evex P66 2 0x11 W1 Full;
    VPSRAVD:           Any  P66 2 0x46 W0 Bcst;             VPSRAVQ:           Evex P66 2 0x46 W1 Bcst;
    VPROLD_IMM:        Evex P66 1 0x72 W0 Bcst /1 +1;       VPROLQ_IMM:        Evex P66 1 0x72 W1 Bcst /1 +1;
    VPROLVD:           Evex P66 2 0x15 W0 Bcst;             VPROLVQ:           Evex P66 2 0x15 W1 Bcst;

    // Comparisons and blends.
    VPCMPEQB:          Vex  P66 1 0x74 W0 Full;             VPCMPEQW:          Vex  P66 1 0x75 W0 Full;
    VPCMPEQD:          Vex  P66 1 0x76 W0 Full;             VPCMPEQQ:          Vex  P66 2 0x29 W0 Full;
    VPCMPGTB:          Vex  P66 1 0x64 W0 Full;             VPCMPGTW:          Vex  P66 1 0x65 W0 Full;
    VPCMPGTD:          Vex  P66 1 0x66 W0 Full;             VPCMPGTQ:          Vex  P66 2 0x37 W0 Full;
    VPCMPB:            Evex P66 3 0x3F W0 Full +1;          VPCMPW:            Evex P66 3 0x3F W1 Full +1;
    VPCMPD:            Evex P66 3 0x1F W0 Bcst +1;          VPCMPQ:            Evex P66 3 0x1F W1 Bcst +1;
    VPCMPUB:           Evex P66 3 0x3E W0 Full +1;          VPCMPUW:           Evex P66 3 0x3E W1 Full +1;
    VPCMPUD:           Evex P66 3 0x1E W0 Bcst +1;          VPCMPUQ:           Evex P66 3 0x1E W1 Bcst +1;
    VPTESTMB:          Evex P66 2 0x26 W0 Full;             VPTESTMW:          Evex P66 2 0x26 W1 Full;
    VPTESTMD:          Evex P66 2 0x27 W0 Bcst;             VPTESTMQ:          Evex P66 2 0x27 W1 Bcst;
    VPTESTNMB:         Evex PF3 2 0x26 W0 Full;             VPTESTNMW:         Evex PF3 2 0x26 W1 Full;
    VPTESTNMD:         Evex PF3 2 0x27 W0 Bcst;             VPTESTNMQ:         Evex PF3 2 0x27 W1 Bcst;
    VPBLENDMB:         Evex P66 2 0x66 W0 Full;             VPBLENDMW:         Evex P66 2 0x66 W1 Full;
    VPBLENDMD:         Evex P66 2 0x64 W0 Bcst;             VPBLENDMQ:         Evex P66 2 0x64 W1 Bcst;
    VBLENDVPS:         Vex  P66 3 0x4A W0 Full +1;          VBLENDVPD:         Vex  P66 3 0x4B W0 Full +1;
    VPBLENDVB:         Vex  P66 3 0x4C W0 Full +1;          VPBLENDD:          Vex  P66 3 0x02 W0 Full +1;
    VTESTPS:           Vex  P66 2 0x0E W0 Full;             VPTEST:            Vex  P66 2 0x17 W0 Full;
    VMOVMSKPS:         Vex  NP  1 0x50 W0 Full;             VMOVMSKPD:         Vex  P66 1 0x50 W0 Full;
    VPMOVMSKB:         Vex  P66 1 0xD7 W0 Full;

    // Loads, stores and moves.
    VMOVAPS:           Any  NP  1 0x28 W0 Full;             VMOVUPS:           Any  NP  1 0x10 W0 Full;
    VMOVUPS_STORE:     Any  NP  1 0x11 W0 Full;             VMOVNTPS:          Any  NP  1 0x2B W0 Full;
    VMOVSS:            Any  PF3 1 0x10 W0 B4;               VMOVSD:            Any  PF2 1 0x10 E1 B8;
    VMOVSS_STORE:      Any  PF3 1 0x11 W0 B4;               VMOVSD_STORE:      Any  PF2 1 0x11 E1 B8;
    VMOVD_FROM:        Any  P66 1 0x6E Sz Full;             VMOVD_TO:          Any  P66 1 0x7E Sz Full;
    VMOVDQU8:          Evex PF2 1 0x6F W0 Full;             VMOVDQU16:         Evex PF2 1 0x6F W1 Full;
    VMOVDQU32:         Evex PF3 1 0x6F W0 Full;             VMOVDQU64:         Evex PF3 1 0x6F W1 Full;
    VMOVDQU8_STORE:    Evex PF2 1 0x7F W0 Full;             VMOVDQU16_STORE:   Evex PF2 1 0x7F W1 Full;
    VMOVDQU32_STORE:   Evex PF3 1 0x7F W0 Full;             VMOVDQU64_STORE:   Evex PF3 1 0x7F W1 Full;
    VPMASKMOVD:        Vex  P66 2 0x8C W0 Full;             VPMASKMOVD_STORE:  Vex  P66 2 0x8E W0 Full;
    VPGATHERDD:        Any  P66 2 0x90 W0 B4;               VPGATHERDQ:        Any  P66 2 0x90 W1 B8;
    VPGATHERQD:        Any  P66 2 0x91 W0 B4;               VPGATHERQQ:        Any  P66 2 0x91 W1 B8;
    VPSCATTERDD:       Evex P66 2 0xA0 W0 B4;               VPSCATTERDQ:       Evex P66 2 0xA0 W1 B8;
    VPSCATTERQD:       Evex P66 2 0xA1 W0 B4;               VPSCATTERQQ:       Evex P66 2 0xA1 W1 B8;

    // Moves between lanes.
    VPBROADCASTB:      Any  P66 2 0x78 W0 B1;               VPBROADCASTW:      Any  P66 2 0x79 W0 B2;
    VPBROADCASTD:      Any  P66 2 0x58 W0 B4;               VPBROADCASTQ:      Any  P66 2 0x59 E1 B8;
    VPBROADCASTB_FROM: Evex P66 2 0x7A W0 B1;               VPBROADCASTW_FROM: Evex P66 2 0x7B W0 B2;
    VPBROADCASTD_FROM: Evex P66 2 0x7C W0 B4;               VPBROADCASTQ_FROM: Evex P66 2 0x7C W1 B8;
    VPINSRB:           Any  P66 3 0x20 W0 B1 +1;            VPINSRW:           Any  P66 1 0xC4 W0 B2 +1;
    VPINSRD:           Any  P66 3 0x22 W0 B4 +1;            VPINSRQ:           Any  P66 3 0x22 W1 B8 +1;
    VPEXTRB:           Any  P66 3 0x14 W0 B1 +1;            VPEXTRW:           Any  P66 3 0x15 W0 B2 +1;
    VPEXTRD:           Any  P66 3 0x16 W0 B4 +1;            VPEXTRQ:           Any  P66 3 0x16 W1 B8 +1;
    VINSERTF128:       Any  P66 3 0x18 W0 B16 +1;           VINSERTF64X4:      Evex P66 3 0x1A W1 B32 +1;
    VEXTRACTF128:      Any  P66 3 0x19 W0 B16 +1;           VEXTRACTF64X4:     Evex P66 3 0x1B W1 B32 +1;
    VINSERTPS:         Any  P66 3 0x21 W0 B4 +1;            VPSRLDQ:           Any  P66 1 0x73 W0 Full /3 +1;
    VPALIGNR:          Any  P66 3 0x0F W0 Full +1;          VALIGND:           Evex P66 3 0x03 W0 Bcst +1;
    VPUNPCKLBW:        Any  P66 1 0x60 W0 Full;             VPUNPCKLWD:        Any  P66 1 0x61 W0 Full;
    VPUNPCKLDQ:        Any  P66 1 0x62 W0 Bcst;             VPUNPCKLQDQ:       Any  P66 1 0x6C E1 Bcst;
    VPUNPCKHBW:        Any  P66 1 0x68 W0 Full;             VPUNPCKHWD:        Any  P66 1 0x69 W0 Full;
    VPUNPCKHDQ:        Any  P66 1 0x6A W0 Bcst;             VPUNPCKHQDQ:       Any  P66 1 0x6D E1 Bcst;
    VPSHUFB:           Any  P66 2 0x00 W0 Full;             VPSHUFD:           Any  P66 1 0x70 W0 Bcst +1;
    VSHUFPS:           Any  NP  1 0xC6 W0 Bcst +1;          VPERMILPS:         Any  P66 2 0x0C W0 Bcst;
    VPERM2F128:        Vex  P66 3 0x06 W0 Full +1;          VPERMQ_IMM:        Any  P66 3 0x00 W1 Bcst +1;
    VPERMB:            Evex P66 2 0x8D W0 Full;             VPERMW:            Evex P66 2 0x8D W1 Full;
    VPERMD:            Any  P66 2 0x36 W0 Bcst;             VPERMQ:            Evex P66 2 0x36 W1 Bcst;
    VPERMT2B:          Evex P66 2 0x7D W0 Full;             VPERMT2W:          Evex P66 2 0x7D W1 Full;
    VPERMT2D:          Evex P66 2 0x7E W0 Bcst;             VPERMT2Q:          Evex P66 2 0x7E W1 Bcst;
    VPCOMPRESSB:       Evex P66 2 0x63 W0 B1;               VPCOMPRESSW:       Evex P66 2 0x63 W1 B2;
    VPCOMPRESSD:       Evex P66 2 0x8B W0 B4;               VPCOMPRESSQ:       Evex P66 2 0x8B W1 B8;
}
