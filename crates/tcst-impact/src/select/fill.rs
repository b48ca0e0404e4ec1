//! First-fit selection.

use tcst_predict::Item;

/// Selects each of the items at `indices` that still fits, and returns the remaining time.
pub fn fill_capacity(
    items: &[Item],
    indices: impl IntoIterator<Item = usize>,
    mut remaining_nanos: u64,
    is_selected: &mut [bool],
) -> u64 {
    for index in indices {
        if !is_selected[index] && items[index].nanos <= remaining_nanos {
            is_selected[index] = true;
            remaining_nanos -= items[index].nanos;
        }
    }
    remaining_nanos
}
