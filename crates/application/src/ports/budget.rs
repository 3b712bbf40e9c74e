//! The limit on how much is read, committed or sent at once.

/// A limit on the number of items and on their bytes. The item that crosses the byte limit is
/// still taken, so that one large item cannot block a queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Budget {
    pub count: usize,
    pub bytes: usize,
}

impl Budget {
    /// The most items of one kind in a commit, and the most bytes of their payloads. A larger
    /// commit is a little faster at full load, but takes more memory and holds the lock for longer.
    pub(crate) const COMMIT: Self = Self {
        count: 2000,
        bytes: 4 << 20,
    };

    pub fn is_spent(self) -> bool {
        self.count == 0 || self.bytes == 0
    }

    pub fn spend(&mut self, bytes: usize) {
        self.count = self.count.saturating_sub(1);
        self.bytes = self.bytes.saturating_sub(bytes);
    }

    /// How many of the first items, with these sizes, the budget allows.
    pub fn count_fitting(mut self, sizes: impl Iterator<Item = usize>) -> usize {
        let fits = |&bytes: &usize| {
            let has_room = !self.is_spent();
            self.spend(bytes);
            has_room
        };
        sizes.take_while(fits).count()
    }
}
