//! Finds the objects that a value names: as nodes, or by the numbers of `get_net_id`.

use std::cell::RefCell;

use super::{Accept, Build, Element, Leaf, NODE, read};
use crate::NetId;

const PACKED_INT32_ARRAY: u8 = 30;
const PACKED_INT64_ARRAY: u8 = 31;

/// Any large integer could be an id, so some of these name nothing.
pub fn mentions(bytes: &[u8]) -> Vec<NetId> {
    Mentions::find(bytes, true)
}

/// Only those that it holds as nodes.
#[inline]
pub fn named_nodes(bytes: &[u8]) -> Vec<NetId> {
    if bytes.contains(&NODE) { Mentions::find(bytes, false) } else { Vec::new() }
}

struct Mentions {
    found: RefCell<Vec<NetId>>,
    counts_numbers: bool,
}

impl Mentions {
    fn find(bytes: &[u8], counts_numbers: bool) -> Vec<NetId> {
        let mentions = Self { found: RefCell::default(), counts_numbers };
        read(bytes, Accept::Objects, &mentions);
        mentions.found.into_inner()
    }

    fn add(&self, numbers: impl IntoIterator<Item = i64>) {
        self.found.borrow_mut().extend(numbers.into_iter().filter_map(NetId::from_number));
    }
}

impl<'a> Build<'a> for Mentions {
    type Value = ();

    fn leaf(&self, leaf: Leaf<'a>) -> Option<()> {
        match leaf {
            Leaf::Node(id) => self.add([id.to_number()]),
            _ if !self.counts_numbers => {}
            Leaf::Int(number) => self.add([number]),
            Leaf::Packed(PACKED_INT32_ARRAY, bytes) => {
                self.add(bytes.as_chunks().0.iter().map(|&it| i32::from_le_bytes(it).into()));
            }
            Leaf::Packed(PACKED_INT64_ARRAY, bytes) => {
                self.add(bytes.as_chunks().0.iter().map(|&it| i64::from_le_bytes(it)));
            }
            _ => {}
        }
        Some(())
    }

    fn array(&self, _: Element, elements: impl Iterator<Item = Option<()>>) -> Option<()> {
        elements.collect()
    }

    fn dictionary(
        &self,
        _: [Element; 2],
        mut entries: impl Iterator<Item = Option<[(); 2]>>,
    ) -> Option<()> {
        entries.all(|entry| entry.is_some()).then_some(())
    }
}
