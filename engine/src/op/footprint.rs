//! Whether two strided operands share any byte.

use num_integer::Integer;

/// Bounds the time that one check takes.
const MOST_COMPARED: u64 = 1 << 14;

/// `count` runs of `size` bytes, `step` bytes apart, from byte `start` of an allocation.
#[derive(Debug, Clone, Copy)]
pub(super) struct Footprint {
    pub start: u64,
    pub step: u64,
    pub count: u64,
    pub size: u64,
}

impl Footprint {
    /// Exact, except that it says yes for two long ones of different steps and sizes whose ranges meet.
    pub fn overlaps(self, other: Self) -> bool {
        if self.count == 0 || other.count == 0 {
            return false;
        }
        if self.end() <= other.start || other.end() <= self.start {
            return false;
        }
        match (self.has_gaps(), other.has_gaps()) {
            (false, false) => true,
            (true, false) => self.touches(other.start, other.end()),
            (false, true) => other.touches(self.start, self.end()),
            // Which runs meet then depends only on how far apart their numbers are.
            (true, true) if self.step == other.step => {
                self.touches_runs(other, 1) || other.touches_runs(self, 1)
            }
            (true, true) if self.is_on_grid(other.size) && other.is_on_grid(self.size) => {
                self.shares_a_start(other)
            }
            (true, true) => {
                let (long, short) =
                    if self.count > other.count { (self, other) } else { (other, self) };
                short.count > MOST_COMPARED || long.touches_runs(short, short.count)
            }
        }
    }

    fn is_on_grid(self, size: u64) -> bool {
        self.size == size && self.start.is_multiple_of(size) && self.step.is_multiple_of(size)
    }

    /// Whether it meets one of the other's first `count` runs.
    fn touches_runs(self, other: Self, count: u64) -> bool {
        (0..count)
            .map(|index| other.start + index * other.step)
            .any(|from| self.touches(from, from + other.size))
    }

    fn has_gaps(self) -> bool {
        self.count > 1 && self.step > self.size
    }

    fn last(self) -> u64 {
        self.start + (self.count - 1) * self.step
    }

    pub fn end(self) -> u64 {
        if self.count == 0 { self.start } else { self.last() + self.size }
    }

    fn touches(self, from: u64, to: u64) -> bool {
        let first_ending_after =
            (from + 1).saturating_sub(self.start + self.size).div_ceil(self.step);
        first_ending_after < self.count && self.start + first_ending_after * self.step < to
    }

    /// Two arithmetic progressions meet once every lcm(steps), if at all.
    fn shares_a_start(self, other: Self) -> bool {
        let [p, a, q, b] = [self.start, self.step, other.start, other.step].map(i128::from);
        let bezout = a.extended_gcd(&b);
        let (apart, remainder) = (q - p).div_rem(&bezout.gcd);
        if remainder != 0 {
            return false;
        }
        let period = a / bezout.gcd * b;
        let meeting = p + a * (apart * bezout.x).rem_euclid(b / bezout.gcd);
        let from = p.max(q);
        from + (meeting - from).rem_euclid(period) <= self.last().min(other.last()).into()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::Footprint;

    fn bytes(f: Footprint) -> HashSet<u64> {
        (0..f.count).flat_map(|i| (0..f.size).map(move |b| f.start + i * f.step + b)).collect()
    }

    #[test]
    fn agrees_with_listing_every_byte() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut overlapping = 0;
        for _ in 0..20_000 {
            let mut random = |size: u64, most_stride: u64| Footprint {
                start: rng.u64(0..30) * size,
                step: rng.u64(0..=most_stride) * size,
                count: rng.u64(0..9),
                size,
            };
            let vector = random(8, 9);
            let second = random(8, 9);
            let scalars = random(4, 1);
            let mut matrix = || {
                let line = rng.u64(1..5);
                Footprint {
                    start: rng.u64(0..30) * 4,
                    step: (line + rng.u64(0..6)) * 4,
                    count: rng.u64(0..7),
                    size: line * 4,
                }
            };
            let vector = if vector.start % 16 == 0 { vector } else { matrix() };
            let block = matrix();
            for other in [second, scalars, block] {
                let expected = !bytes(vector).is_disjoint(&bytes(other));
                assert_eq!(vector.overlaps(other), expected, "{vector:?} {other:?}");
                assert_eq!(other.overlaps(vector), expected, "{other:?} {vector:?}");
                overlapping += u32::from(expected);
            }
        }
        assert!(overlapping > 2_000);
    }
}
