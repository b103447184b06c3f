//! A forgiving reader for the XML-like text of SETI@home and BOINC files.
//!
//! Such files hold unquoted attributes, bare ampersands, remarks between elements and bytes that are not UTF-8.
//! All of that is accepted. Attributes are dropped, since no field is kept in one.

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::Event;

/// How deeply elements may nest. Real files reach six levels.
pub const MAX_DEPTH: usize = 64;

/// Why some text could not be read as elements.
#[derive(Debug, thiserror::Error)]
pub enum XmlError {
    #[error("tags are nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("<{0}> is never closed")]
    Unclosed(String),
    #[error("{0}")]
    Syntax(#[from] quick_xml::Error),
}

/// An element, with its own text and its children in order.
#[derive(Debug, Default)]
pub struct Element {
    pub name: String,
    text: String,
    pub children: Vec<Element>,
}

impl Element {
    /// Reads `bytes` into a nameless element that holds the top-level ones.
    pub fn parse(bytes: &[u8]) -> Result<Self, XmlError> {
        let text = String::from_utf8_lossy(bytes);
        let mut reader = Reader::from_str(&text);
        reader.config_mut().allow_dangling_amp = true;
        reader.config_mut().expand_empty_elements = true;
        reader.config_mut().check_end_names = false;
        reader.config_mut().allow_unmatched_ends = true;
        let mut parents = Vec::new();
        let mut current = Self::default();
        loop {
            match reader.read_event()? {
                Event::Start(_) if parents.len() == MAX_DEPTH => return Err(XmlError::TooDeep),
                Event::Start(tag) => {
                    let name = tag.name().as_ref().to_owned();
                    parents.push(std::mem::replace(&mut current, Self { name, ..Self::default() }));
                }
                // The stock application closes an empty list without opening it. A tag left open shows at the end.
                Event::End(tag) if tag.name().as_ref() != current.name => {}
                Event::End(_) => {
                    if let Some(parent) = parents.pop() {
                        let child = std::mem::replace(&mut current, parent);
                        current.children.push(child);
                    }
                }
                Event::Text(part) => current.text.push_str(&part),
                Event::CData(part) => current.text.push_str(&part),
                Event::GeneralRef(name) => {
                    let reference = format!("&{};", &*name);
                    current.text.push_str(unescape(&reference).as_deref().unwrap_or(&reference));
                }
                Event::Eof if parents.is_empty() => return Ok(current),
                Event::Eof => return Err(XmlError::Unclosed(current.name)),
                _ => {}
            }
        }
    }

    /// The first element at a `/`-separated path below this one.
    pub fn find(&self, path: &str) -> Option<&Self> {
        path.split('/').try_fold(self, |parent, name| parent.children.iter().find(|child| child.name == name))
    }

    /// The children with this name.
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The element's own text, without the white space around it.
    pub fn text(&self) -> &str {
        self.text.trim()
    }

    /// The text at `path`; empty where there is no such element.
    pub fn text_at(&self, path: &str) -> &str {
        self.find(path).map_or("", Self::text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_is_not_quite_xml() {
        let root = Element::parse(b"<a> # remark\n<b length=3> R&D \xe9 &lt;1&gt; &odd; </b><c/></a>").unwrap();
        assert_eq!(root.text_at("a/b"), "R&D \u{fffd} <1> &odd;");
        assert!(root.find("a/c").is_some());
        assert_eq!(root.text_at("a/d"), "");
    }

    #[test]
    fn refuses_deep_and_unclosed_tags() {
        assert!(matches!(Element::parse(&b"<a>".repeat(MAX_DEPTH + 1)), Err(XmlError::TooDeep)));
        assert!(matches!(Element::parse(b"<a><b></b>"), Err(XmlError::Unclosed(name)) if name == "a"));
    }
}
