//! Limits how often each address or token may do a thing.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Mutex;
use std::time::{Duration, Instant};

const MINUTE: Duration = Duration::from_secs(60);
/// Past so many keys the table starts afresh, which bounds its memory.
const MOST_KEYS: usize = 100_000;

/// Allows a minute's worth at once, and then the steady rate.
pub struct RateLimit<K> {
    cost: Duration,
    /// When each key's past uses will be paid off.
    debts: Mutex<HashMap<K, Instant>>,
}

impl<K: Eq + Hash> RateLimit<K> {
    pub fn per_minute(uses: u32) -> Self {
        Self { cost: MINUTE / uses.max(1), debts: Mutex::default() }
    }

    /// Counts one use, or says in how many whole seconds there is room for it.
    pub fn spend(&self, key: K, now: Instant) -> Result<(), Duration> {
        let mut debts = self.debts.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if debts.len() >= MOST_KEYS {
            debts.clear();
        }
        let paid_off = debts.entry(key).or_insert(now);
        self.room(*paid_off, now)?;
        *paid_off = now.max(*paid_off) + self.cost;
        Ok(())
    }

    /// As `spend`, without counting.
    pub fn check(&self, key: &K, now: Instant) -> Result<(), Duration> {
        let debts = self.debts.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        debts.get(key).map_or(Ok(()), |paid_off| self.room(*paid_off, now))
    }

    fn room(&self, paid_off: Instant, now: Instant) -> Result<(), Duration> {
        let excess = (paid_off.saturating_duration_since(now) + self.cost).saturating_sub(MINUTE);
        if excess.is_zero() { Ok(()) } else { Err(Duration::from_secs(excess.as_secs() + 1)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_passes_and_then_only_the_steady_rate() {
        let (limit, start) = (RateLimit::per_minute(6), Instant::now());
        assert!((0..6).all(|_| limit.spend("a", start).is_ok()));
        assert_eq!(limit.spend("a", start), Err(Duration::from_secs(11)));
        assert_eq!(limit.spend("b", start), Ok(()));
        let later = start + Duration::from_secs(10);
        assert_eq!(limit.check(&"a", later), Ok(()));
        assert_eq!(limit.spend("a", later), Ok(()));
        assert!(limit.check(&"a", later).is_err());
    }
}
