//! Test ids, stored once and referred to by index.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A test's index in one [`TestIdInterner`] table. Indices follow arrival order, so nothing that is
/// stored or printed may depend on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TestIndex(pub u32);

impl TestIndex {
    /// The index, for indexing per-test vectors.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Distinct test ids in one buffer: a hundred thousand load without as many allocations.
#[derive(Clone, Debug, Default)]
pub struct TestIdInterner {
    text: String,
    ends: Vec<usize>,
    index: HashTable<(u32, TestIndex)>,
}

fn compute_short_hash(name: &str) -> u32 {
    FixedState::default().hash_one(name) as u32
}

/// The table reads both ends of a 64-bit hash.
fn widen_hash(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[inline]
fn get_slice<'a>(text: &'a str, ends: &[usize], id: TestIndex) -> &'a str {
    let start = id.index().checked_sub(1).map_or(0, |before| ends[before]);
    &text[start..ends[id.index()]]
}

impl TestIdInterner {
    /// The index of `name`, which is added if it is new.
    pub fn intern(&mut self, name: &str) -> TestIndex {
        let Self { text, ends, index } = self;
        let hash = compute_short_hash(name);
        let is_match =
            |&(other, id): &(u32, TestIndex)| other == hash && get_slice(text, ends, id) == name;
        match index.entry(widen_hash(hash), is_match, |&(hash, _)| widen_hash(hash)) {
            Entry::Occupied(entry) => entry.get().1,
            Entry::Vacant(entry) => {
                let id = TestIndex(ends.len() as u32);
                text.push_str(name);
                ends.push(text.len());
                entry.insert((hash, id));
                id
            }
        }
    }

    /// As [`Self::intern`], but faster when `name` follows `previous`, as it usually does in a
    /// list that has been seen before.
    pub fn intern_after(&mut self, previous: TestIndex, name: &str) -> TestIndex {
        let next = TestIndex(previous.0 + 1);
        if next.index() < self.len() && self.get(next) == name { next } else { self.intern(name) }
    }

    /// The indices of `names`, in the same order.
    pub fn intern_all<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) -> Vec<TestIndex> {
        let mut last = TestIndex(0);
        let intern = |name| {
            last = self.intern_after(last, name);
            last
        };
        names.into_iter().map(intern).collect()
    }

    /// The index of `name`, if it is known.
    pub fn find(&self, name: &str) -> Option<TestIndex> {
        let hash = compute_short_hash(name);
        let is_match = |&(other, id): &(u32, TestIndex)| other == hash && self.get(id) == name;
        self.index.find(widen_hash(hash), is_match).map(|&(_, id)| id)
    }

    /// The text of `id`.
    #[inline]
    pub fn get(&self, id: TestIndex) -> &str {
        get_slice(&self.text, &self.ends, id)
    }

    /// The number of ids.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Every index, in ascending order.
    pub fn indices(&self) -> impl Iterator<Item = TestIndex> + use<> {
        (0..self.len() as u32).map(TestIndex)
    }
}

impl Serialize for TestIdInterner {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.text, &self.ends).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for TestIdInterner {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (text, ends) = <(String, Vec<usize>)>::deserialize(deserializer)?;
        if !ends.is_sorted() || !ends.iter().all(|&end| text.is_char_boundary(end)) {
            return Err(serde::de::Error::custom("the list of test ids is corrupt"));
        }
        let mut index = HashTable::with_capacity(ends.len());
        for id in (0..ends.len() as u32).map(TestIndex) {
            let hash = compute_short_hash(get_slice(&text, &ends, id));
            index.insert_unique(widen_hash(hash), (hash, id), |&(hash, _)| widen_hash(hash));
        }
        Ok(Self { text, ends, index })
    }
}
