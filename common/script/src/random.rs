//! Random numbers, hashes and permutations that equal pgbench's, bit for bit, for the same seed.

use std::f64::consts::TAU;

/// Blackman and Vigna's xoroshiro128**, seeded by SplitMix64.
#[derive(Clone, Debug)]
pub struct Random([u64; 2]);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self([1, 2].map(|step| scramble(seed.wrapping_add(GOLDEN_GAMMA.wrapping_mul(step)))))
    }

    /// A stream of its own, seeded from this one.
    pub fn split(&mut self) -> Self {
        Self::new(self.bits())
    }

    pub fn bits(&mut self) -> u64 {
        let [low, high] = self.0;
        let mixed = low ^ high;
        self.0 = [low.rotate_left(24) ^ mixed ^ (mixed << 16), mixed.rotate_left(37)];
        low.wrapping_mul(5).rotate_left(7).wrapping_mul(9)
    }

    /// Uniform below `count`, by rejection. A single choice draws nothing.
    pub fn below(&mut self, count: u64) -> u64 {
        if count <= 1 {
            return 0;
        }
        let spare_bits = (count - 1).leading_zeros();
        loop {
            let drawn = self.bits() >> spare_bits;
            if drawn < count {
                return drawn;
            }
        }
    }

    /// Uniform in [0, 1).
    fn fraction(&mut self) -> f64 {
        (self.bits() >> 12) as f64 * f64::EPSILON
    }

    /// The time until the next event of a Poisson process.
    pub fn waiting_time(&mut self, mean: f64) -> f64 {
        -(1.0 - self.fraction()).ln() * mean
    }

    /// Below `count`, with a density that falls by a factor of e^`rate` over the range.
    pub fn exponential(&mut self, count: u64, rate: f64) -> u64 {
        let floor = (-rate).exp();
        let height = floor + (1.0 - floor) * (1.0 - self.fraction());
        (count as f64 * (-height.ln() / rate)) as u64
    }

    /// Below `count`, from a normal distribution (Box-Muller) cut off at ±`width` deviations.
    pub fn gaussian(&mut self, count: u64, width: f64) -> u64 {
        loop {
            let radius = (-2.0 * (1.0 - self.fraction()).ln()).sqrt();
            let deviate = radius * (TAU * (1.0 - self.fraction())).sin();
            if (-width..width).contains(&deviate) {
                return (count as f64 * ((deviate + width) / (width * 2.0))) as u64;
            }
        }
    }

    /// Below `count`, by Devroye's rejection method for Zipf's law.
    pub fn zipfian(&mut self, count: u64, skew: f64) -> u64 {
        if count <= 1 {
            return 0;
        }
        let power = skew - 1.0;
        let bound = 2f64.powf(power);
        loop {
            let rank = self.fraction().powf(-1.0 / power).floor();
            let trial = self.fraction();
            let ratio = (1.0 + 1.0 / rank).powf(power);
            let accepted = trial * rank * (ratio - 1.0) / (bound - 1.0) <= ratio / bound;
            if accepted && rank <= count as f64 {
                return rank as u64 - 1;
            }
        }
    }
}

const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

/// SplitMix64's output function: every bit in affects every bit out.
pub fn scramble(word: u64) -> u64 {
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

pub fn fnv1a(bytes: &[u8], seed: u64) -> u64 {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325 ^ seed, step)
}

/// MurmurHash64A of one word.
pub fn murmur2(word: u64, seed: u64) -> u64 {
    const FACTOR: u64 = 0xc6a4_a793_5bd1_e995;
    let fold = |word: u64| word ^ (word >> 47);
    let times = |word: u64| word.wrapping_mul(FACTOR);
    fold(times(fold(times(seed ^ times(8) ^ times(fold(times(word)))))))
}

/// Where `index` goes in the permutation of `0..size` that `seed` chooses.
pub fn permute(index: u64, size: u64, seed: u64) -> u64 {
    if size < 2 {
        return 0;
    }
    // A bijection on the largest power of two that fits, applied from both ends of the range.
    let width = size.ilog2();
    let mask = (1 << width) - 1;
    let stir = |place: u64, random: &mut Random| {
        let (odd, flips) = (random.bits() | 1, random.bits());
        let stirred = (place.wrapping_mul(odd) ^ flips) & mask;
        if place > mask { place } else { (stirred << 1) & mask | stirred >> (width - 1) }
    };
    let mirror = |place| size - 1 - place;
    let mut random = Random::new(seed);
    (0..6).fold(index % size, |place, _| {
        let place = stir(place, &mut random);
        let place = mirror(stir(mirror(place), &mut random));
        (place + random.below(size)) % size
    })
}
