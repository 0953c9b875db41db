//! The cells of a `TileMapLayer` as one value, which is the same for the same tiles.
//!
//! The engine lists them in the order in which that node first had them, and for a frame also those
//! that were erased. So what a client reads back is not what it was given.

use std::cell::RefCell;

use godot::prelude::*;

/// The only format so far: x, y, the source, the place in its atlas and the alternative, in 16 bits each.
const FORMAT: [u8; 2] = [0, 0];
const CELL_BYTES: usize = 12;
const NO_SOURCE: [u8; 2] = [0xff; 2];

/// What the engine last gave, and the same put in order.
#[derive(Default)]
pub struct Tiles(RefCell<(PackedByteArray, PackedByteArray)>);

impl Tiles {
    pub fn is_property(node: &Gd<Node>, name: &str) -> bool {
        name == "tile_map_data" && node.is_class("TileMapLayer")
    }

    pub fn in_order(&self, value: Variant) -> Variant {
        let Ok(given) = value.try_to::<PackedByteArray>() else {
            return value;
        };
        let (last, ordered) = &mut *self.0.borrow_mut();
        if given.as_slice() != last.as_slice() {
            *ordered =
                sorted(given.as_slice()).map_or_else(|| given.clone(), PackedByteArray::from);
            *last = given;
        }
        ordered.to_variant()
    }
}

/// `None` for another format.
fn sorted(data: &[u8]) -> Option<Vec<u8>> {
    let (cells, []) = data.strip_prefix(&FORMAT)?.as_chunks::<CELL_BYTES>() else {
        return None;
    };
    let mut cells = Vec::from_iter(cells.iter().copied().filter(|cell| cell[4..6] != NO_SOURCE));
    cells.sort_by_key(|cell| u32::from_le_bytes([cell[0], cell[1], cell[2], cell[3]]));
    Some(if cells.is_empty() { Vec::new() } else { [&FORMAT, cells.as_flattened()].concat() })
}
