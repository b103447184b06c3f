//! From the text of the `<data>` element to complex samples.

use memchr::{memchr, memmem};
use num_complex::Complex32;

use super::WorkUnitError;

const END_TAG: &[u8] = b"</data>";

/// What the stock application decodes when it reads on into the `</data>` line. Real 4-bit work units are two bytes
/// short, so their last four samples come from here, and other values would change their signals.
const STOCK_OVERRUN: [u8; 6] = [0xdc, 0x43, 0x04, 0x54, 0xf0, 0xa9];

/// The value of each code of a sample's real or imaginary part, rising, at 2, 4 or 8 bits a sample.
pub(super) fn levels(bits: usize) -> Vec<f32> {
    match bits {
        2 => vec![-1.0, 1.0],
        4 => vec![-3.335875, -1.0, 1.0, 3.335875],
        _ => (0..16u8).map(|code| f32::from(code) - 7.5).collect(),
    }
}

/// Decodes the first `<data>` element of `text`.
pub(super) fn decode(text: &[u8], samples: usize, bits: usize) -> Result<Vec<Complex32>, WorkUnitError> {
    let refuse = WorkUnitError::Payload;
    let (attributes, body) =
        split_start_tag(text).ok_or_else(|| refuse("there is no <data> element after the header".to_owned()))?;
    let cut_short = || refuse("the file ends before </data>, so it is truncated".to_owned());
    let (bytes, overrun) = match attribute(&attributes, "encoding").unwrap_or("x-setiathome") {
        "x-setiathome" => {
            let end = memmem::find(body, END_TAG).ok_or_else(cut_short)?;
            (decode_six_bit(&body[..end])?, STOCK_OVERRUN.as_slice())
        }
        "binary" => {
            let length = attribute(&attributes, "length").and_then(|length| length.parse().ok());
            let length = length.ok_or_else(|| refuse("binary <data> has no length attribute".to_owned()))?;
            let (bytes, rest) = body.split_at_checked(length).ok_or_else(cut_short)?;
            memmem::find(rest, END_TAG).ok_or_else(cut_short)?;
            if !rest.trim_ascii_start().starts_with(END_TAG) {
                return Err(refuse("binary <data> is longer than its length: its line ends were converted".to_owned()));
            }
            (bytes.to_vec(), [].as_slice())
        }
        other => return Err(refuse(format!("<data> has the encoding {other:?}, not x-setiathome or binary"))),
    };
    let (held, needed) = (bytes.len(), samples * bits / 8);
    match [&bytes, overrun].concat().get(..needed) {
        Some(bytes) => Ok(unpack(bytes, bits)),
        None => Err(refuse(format!("<data> is truncated: it holds {held} bytes, and nsamples needs {needed}"))),
    }
}

/// Where the name of the first `<data>` tag ends.
pub(super) fn start_tag(text: &[u8]) -> Option<usize> {
    memmem::find_iter(text, b"<data")
        .map(|start| start + b"<data".len())
        .find(|&after| text.get(after).is_some_and(|&byte| byte == b'>' || byte.is_ascii_whitespace()))
}

/// The attributes of the first `<data>` tag, and everything after that tag.
fn split_start_tag(text: &[u8]) -> Option<(String, &[u8])> {
    let start = start_tag(text)?;
    let end = start + memchr(b'>', &text[start..])?;
    Some((String::from_utf8_lossy(&text[start..end]).into_owned(), &text[end + 1..]))
}

/// An attribute's value, quoted or not.
fn attribute<'a>(attributes: &'a str, name: &str) -> Option<&'a str> {
    let words = attributes.split(|letter: char| letter.is_whitespace() || "=\"'".contains(letter));
    words.filter(|word| !word.is_empty()).skip_while(|word| *word != name).nth(1)
}

/// Four characters are the 6-bit groups of three bytes, least significant first. Spaces are data; line ends are not.
fn decode_six_bit(text: &[u8]) -> Result<Vec<u8>, WorkUnitError> {
    let mut groups = Vec::with_capacity(text.len());
    let lines = text.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty());
    let mut lines = lines.zip(1..).peekable();
    while let Some((line, number)) = lines.next() {
        let garbled = |how: String| Err(WorkUnitError::Payload(format!("line {number} of <data> {how}")));
        if let Some(byte) = line.iter().find(|byte| !(0x20..0x60).contains(*byte)) {
            return garbled(format!("is garbled: it holds the byte {byte:#04x}"));
        }
        // A line of another length would shift every later sample, and the unit would still seem to be noise.
        if (line.len() % 4 != 0 && lines.peek().is_some()) || line.len() > 64 {
            return garbled(format!("has {} characters: spaces at its ends were added or removed", line.len()));
        }
        groups.extend(line.iter().map(|byte| u32::from(byte - 0x20)));
    }
    let words = groups.chunks_exact(4).map(|four| four.iter().rev().fold(0, |word, group| word << 6 | group));
    Ok(words.flat_map(|word| word.to_le_bytes().into_iter().take(3)).collect())
}

fn unpack(bytes: &[u8], bits: usize) -> Vec<Complex32> {
    let pairs = bytes.as_chunks::<2>().0.iter();
    if bits == 16 {
        return pairs.map(|&[im, re]| Complex32::new(f32::from(re as i8), f32::from(im as i8))).collect();
    }
    let levels = levels(bits);
    let part = |word: u16, shift: usize| levels[usize::from(word >> shift) & (levels.len() - 1)];
    let mut samples = Vec::with_capacity(bytes.len() * 8 / bits);
    for word in pairs.map(|&pair| u16::from_be_bytes(pair)) {
        samples.extend((0..16).step_by(bits).map(|at| Complex32::new(part(word, at + bits / 2), part(word, at))));
    }
    samples
}

#[cfg(test)]
mod tests {
    use super::*;

    fn binary(bytes: &[u8], bits: usize) -> Vec<(f32, f32)> {
        let text = [format!("<data length={} encoding=binary>", bytes.len()).as_bytes(), bytes, END_TAG].concat();
        decode(&text, bytes.len() * 8 / bits, bits).unwrap().iter().map(|sample| (sample.re, sample.im)).collect()
    }

    #[test]
    fn unpacks_every_depth() {
        assert_eq!(binary(&[0, 0b1110_0100], 2)[..4], [(-1.0, -1.0), (-1.0, 1.0), (1.0, -1.0), (1.0, 1.0)]);
        assert_eq!(binary(&[0, 0b0011_0110], 4)[..2], [(-1.0, 1.0), (-3.335875, 3.335875)]);
        assert_eq!(binary(&[0x0f, 0x87], 8), [(0.5, -0.5), (-7.5, 7.5)]);
        assert_eq!(binary(&[0x80, 0x7f], 16), [(127.0, -128.0)]);
    }

    #[test]
    fn a_payload_two_bytes_short_ends_as_the_stock_application_reads_it() {
        let samples = decode(b"<data>\n        \n</data>", 8, 8).unwrap();
        assert_eq!(samples[6..], [Complex32::new(-3.5, -4.5), Complex32::new(5.5, 4.5)]);
    }
}
