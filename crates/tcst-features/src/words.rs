//! Splits test ids and paths into comparable words, for any programming language.

use xxhash_rust::xxh3::xxh3_64;

/// Words are truncated to this many letters, so that `parser` matches `parsing`.
const MAX_WORD_LENGTH: usize = 5;

/// Calls `visit` with each word of `text`, packed into an integer. A word ends at any character that
/// is not a letter, and before a capital.
pub fn for_each_word(text: &str, mut visit: impl FnMut(u64)) {
    let bytes = text.as_bytes();
    let (mut word, mut length) = (0u64, 0);
    let mut finish_word = |word: &mut u64, length: &mut usize| {
        let is_plural = (4..=MAX_WORD_LENGTH).contains(length) && *word as u8 == b's';
        let singular = if is_plural { *word >> 8 } else { *word };
        if *length >= 2 && !is_test_word(singular) {
            visit(singular);
        }
        (*word, *length) = (0, 0);
    };
    for (index, &byte) in bytes.iter().enumerate() {
        if byte.is_ascii() && !byte.is_ascii_alphabetic() {
            finish_word(&mut word, &mut length);
            continue;
        }
        let starts_word = byte.is_ascii_uppercase()
            && index > 0
            && (bytes[index - 1].is_ascii_lowercase()
                || bytes.get(index + 1).is_some_and(u8::is_ascii_lowercase));
        if starts_word {
            finish_word(&mut word, &mut length);
        }
        if length < MAX_WORD_LENGTH {
            word = word << 8 | u64::from(byte.to_ascii_lowercase());
        }
        length += 1;
    }
    finish_word(&mut word, &mut length);
}

fn is_test_word(word: u64) -> bool {
    word == u64::from(u32::from_be_bytes(*b"test"))
        || word == u64::from(u32::from_be_bytes(*b"spec"))
}

/// Hashes the words of `name`, so that `test_cart`, `CartTest` and `cart` have the same hash.
pub(crate) fn hash_subject(name: &str) -> u64 {
    let mut hash = 0u64;
    for_each_word(name, |word| {
        hash = (hash.rotate_left(23) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    });
    hash
}

pub(crate) fn hash_text(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hash_subject_is_equal_for_test_file_and_its_source_file() {
        for name in ["test_shopping_cart", "ShoppingCartTest", "shopping-carts.spec"] {
            assert_eq!(hash_subject(name), hash_subject("shopping_cart"), "{name}");
        }
        assert_ne!(hash_subject("cart"), hash_subject("card"));
    }
}
