//! Cuts text at the spaces and signs that no token holds or depends on. So the tokens of a text are
//! those of its chunks, and the index can remember them for a chunk that it has met before.

use std::ops::Range;

const BLOCK: usize = u64::BITS as usize;

/// Calls `visit` with the span of each chunk, in order.
#[inline]
pub fn for_each_chunk(text: &str, mut visit: impl FnMut(Range<usize>)) {
    let (blocks, rest) = text.as_bytes().as_chunks::<BLOCK>();
    let mut last = [b' '; BLOCK];
    last[..rest.len()].copy_from_slice(rest);
    let (mut start, mut was_inside) = (None, 0);
    for (nth, block) in blocks.iter().chain([&last]).enumerate() {
        // A loop over single bytes would mispredict the end of nearly every word.
        let inside = bits_inside_chunks(block);
        let mut edges = inside ^ (inside << 1 | was_inside);
        was_inside = inside >> (BLOCK - 1);
        while edges != 0 {
            let edge = nth * BLOCK + edges.trailing_zeros() as usize;
            edges &= edges - 1;
            match start.take() {
                None => start = Some(edge),
                Some(start) => visit(start..edge),
            }
        }
    }
}

fn bits_inside_chunks(block: &[u8; BLOCK]) -> u64 {
    /// Multiplying by it moves the low bit of each byte into the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut flags = [0; BLOCK];
    for (flag, &byte) in flags.iter_mut().zip(block) {
        let is_markup = (byte == b'`') | (byte == b',') | (byte == b'[') | (byte == b']');
        *flag = u8::from((byte > b'"') & !(b'('..=b'*').contains(&byte) & !is_markup);
    }
    let eights = flags.as_chunks().0.iter().rev();
    eights.fold(0, |bits, &eight| {
        bits << 8 | u64::from_le_bytes(eight).wrapping_mul(GATHER) >> 56
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tokenize;

    #[test]
    fn the_tokens_of_a_text_are_those_of_its_chunks() {
        let pieces =
            "use Auth HTTP s t 12 c + # ' ’ _ - . : / é \u{301} 数 据 ー я ( ) * ` , [ ] ! \" \n";
        let pieces = Vec::from_iter(pieces.split(' ').chain([" "]));
        let mut random = fastrand::Rng::with_seed(1);
        for length in (0..100).cycle().take(3000) {
            let text = String::from_iter((0..length).map(|_| *random.choice(&pieces).unwrap()));
            let (mut whole, mut chunked, mut positions) = (Vec::new(), Vec::new(), 0);
            let expected = tokenize(&text, |token| whole.push(token.text.to_owned()));
            for_each_chunk(&text, |span| {
                positions += tokenize(&text[span], |token| chunked.push(token.text.to_owned()));
            });
            assert_eq!((chunked, positions), (whole, expected), "{text}");
        }
    }
}
