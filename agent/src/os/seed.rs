//! All of a run's chance, derived from the spec's one seed.

use patchbench_model::blob::sha256;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use std::fmt::Display;

#[derive(Clone, Copy, Debug)]
pub struct Seed(pub u64);

impl Seed {
    /// An independent seed for one purpose, round or variant.
    pub fn of(self, part: impl Display) -> Self {
        let hash = sha256(format!("{} {part}", self.0).as_bytes());
        Self(u64::from_str_radix(&hash[..15], 16).expect("a hash is hex"))
    }

    pub fn random(self) -> ChaCha8Rng {
        ChaCha8Rng::seed_from_u64(self.0)
    }

    /// The order of `count` variants at `step`. In each block of `count` steps, each takes every place once.
    pub fn balanced_order(self, step: usize, count: usize) -> Vec<usize> {
        let mut order: Vec<_> = (0..count).collect();
        if let Some(block) = step.checked_div(count) {
            order.shuffle(&mut self.of(block).random());
            order.rotate_left(step % count);
        }
        order
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn every_variant_takes_every_place_once_in_a_block() {
        for (seed, count, block) in
            (0..200).map(|case| (Seed(case), case as usize % 5 + 1, case as usize % 7))
        {
            let steps = block * count..(block + 1) * count;
            let places: BTreeSet<_> = steps
                .flat_map(|step| seed.balanced_order(step, count).into_iter().enumerate())
                .collect();
            assert_eq!(places.len(), count * count);
        }
    }

    #[test]
    fn blocks_differ() {
        let orders: BTreeSet<_> =
            (0..40).map(|block| Seed(1).balanced_order(block * 3, 3)).collect();
        assert_eq!(orders.len(), 6);
    }
}
