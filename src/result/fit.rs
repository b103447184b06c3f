//! Keeps a result under a project's limit on uploads.

use memchr::memmem;

use super::SearchResult;

impl SearchResult {
    /// As [`to_sah`](Self::to_sah), unless that is over `limit` bytes and would fit with a leaner header: one with no
    /// indentation, and only the first and last of the telescope's positions. No signal is changed.
    ///
    /// Thirty pulses with long profiles and a header of a hundred positions come to 73 KB, which the client refuses.
    pub fn to_sah_within(&self, limit: usize) -> Vec<u8> {
        let whole = self.to_sah();
        if whole.len() <= limit {
            return whole;
        }
        let text = &self.header_text;
        let first_end = memmem::find(text, b"</coordinate_t>").map(|at| at + b"</coordinate_t>".len());
        let text = match (first_end, memmem::rfind(text, b"<coordinate_t>")) {
            (Some(end), Some(last)) if end <= last => [&text[..end], b"\n", &text[last..]].concat(),
            _ => text.clone(),
        };
        let lines: Vec<&[u8]> = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_start).collect();
        let lean = Self { header_text: lines.join(&b'\n'), ..self.clone() }.to_sah();
        if lean.len() <= limit { lean } else { whole }
    }
}
