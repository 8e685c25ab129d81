//! Deterministic pseudo-random inputs.

/// The usual number of elements: several of the widest blocks, and an odd tail.
pub const N: usize = 301;

/// `N` values, each made from a random word.
pub fn random<T>(seed: u64, make: impl FnMut(u64) -> T) -> Vec<T> {
    let word = |k: u64| {
        let mixed = (k + (seed << 20) + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let mixed = (mixed ^ mixed >> 31).wrapping_mul(0xD6E8_FEB8_6659_FD93);
        mixed ^ mixed >> 32
    };
    (0..N as u64).map(word).map(make).collect()
}

/// Integers from −100 to 100.
pub fn ints(seed: u64) -> Vec<i32> {
    random(seed, |word| (word % 201) as i32 - 100)
}

/// Integers below `bound`.
pub fn below(bound: u32, seed: u64) -> Vec<u32> {
    random(seed, |word| word as u32 % bound)
}

/// Any bytes.
pub fn bytes(seed: u64) -> Vec<u8> {
    random(seed, |word| word as u8)
}

/// Floats from −4 to 4.
pub fn doubles(seed: u64) -> Vec<f64> {
    random(seed, |word| word as i64 as f64 / (1u64 << 61) as f64)
}

/// Floats from −4 to 4.
pub fn floats(seed: u64) -> Vec<f32> {
    doubles(seed).into_iter().map(|x| x as f32).collect()
}

/// A number type with values at which operations tend to go wrong.
pub trait Edges: Copy {
    /// Those values. The first few are the most telling.
    fn edges() -> Vec<Self>;

    /// Every pair of them, as two columns.
    fn pairs() -> (Vec<Self>, Vec<Self>) {
        let edges = Self::edges();
        edges.iter().flat_map(|&a| edges.iter().map(move |&b| (a, b))).unzip()
    }
}

macro_rules! integers {
    ($($T:ty)*) => {$(
        impl Edges for $T {
            fn edges() -> Vec<Self> {
                let (bits, max) = (Self::BITS as Self, Self::MAX);
                let mut edges = vec![7, Self::MIN, !0, 1, 0, max, 2, 3, 10, 100, bits - 1, bits, !6, max - 1, max / 2 + 1];
                edges.extend([Self::MIN + 1, 0x8000_0080_0000_0001_u64 as Self]);
                edges.extend(&random(1, |word| word as Self >> (word % 5))[..3]);
                edges
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

macro_rules! floats {
    ($($T:ty)*) => {$(
        impl Edges for $T {
            fn edges() -> Vec<Self> {
                let (half, whole) = ((0.5 as Self).next_down(), 1.0 / Self::EPSILON);
                let sizes = [0.0, 1.0, 2.5, Self::INFINITY, 0.1, half, 0.5, 3.5, whole - 0.5, whole + 1.0, Self::MAX];
                let sizes = sizes.into_iter().chain([Self::MIN_POSITIVE, Self::from_bits(3)]);
                [Self::NAN].into_iter().chain(sizes.flat_map(|size| [size, -size])).collect()
            }
        }
    )*};
}

floats!(f32 f64);
