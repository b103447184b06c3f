//! The page that holds a report's pictures. It knows nothing of what they show, and escapes every text.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::ReportError;
use super::plot::{self, Colour, Mark, Plot};
use crate::result::words;

/// The page may load nothing and run nothing.
const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

/// Labels and their values.
pub type Facts = Vec<(&'static str, String)>;

/// A chart and the words that go with it.
#[derive(Debug, Clone)]
pub struct Figure {
    pub title: &'static str,
    pub caption: String,
    pub plot: Plot,
}

/// One signal.
#[derive(Debug, Clone)]
pub struct Card {
    pub title: String,
    /// A word or two each, such as `best`.
    pub badges: Vec<&'static str>,
    pub facts: Facts,
    pub figures: Vec<Figure>,
    /// Weaker reports of what seems to be the same source. They are folded away.
    pub repeats: Vec<Card>,
}

/// The signals of one kind.
#[derive(Debug, Clone)]
pub struct Section {
    /// In the plural, such as `Spikes`.
    pub title: &'static str,
    pub style: (Colour, Mark),
    /// How many were reported.
    pub count: usize,
    pub introduction: String,
    pub cards: Vec<Card>,
}

/// A whole report.
#[derive(Debug, Clone)]
pub struct Page {
    pub title: String,
    pub summary: String,
    pub facts: Facts,
    pub overview: Figure,
    pub sections: Vec<Section>,
}

impl Page {
    /// One HTML file that needs no other.
    pub fn to_html(&self) -> Result<String, ReportError> {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    title { (self.title) " · Starsift report" }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    header {
                        p.brand { "Starsift report" }
                        h1 { (self.title) }
                        p.summary { (self.summary) }
                        (facts(&self.facts))
                    }
                    main {
                        div.card.overview {
                            nav {
                                @for section in &self.sections {
                                    a href={ "#" (section.title) } style=(section.tint()) {
                                        (section.glyph()) (section.title) " " b { (section.count) }
                                    }
                                }
                            }
                            div.wide { (self.overview.markup((1060, 380))?) }
                            div.narrow { (self.overview.markup((plot::SMALL.0, 400))?) }
                        }
                        @for section in &self.sections { (section.markup()?) }
                    }
                    footer { "Made by Starsift " (env!("CARGO_PKG_VERSION")) }
                }
            }
        };
        Ok(page.into_string())
    }
}

impl Section {
    fn tint(&self) -> String {
        format!("--tint:{}", plot::css(self.style.0))
    }

    fn glyph(&self) -> Markup {
        html! { span.glyph aria-hidden="true" { (self.style.1.glyph()) } }
    }

    fn markup(&self) -> Result<Markup, ReportError> {
        Ok(html! {
            section id=(self.title) style=(self.tint()) {
                h2 { (self.glyph()) (self.title) }
                p.introduction { (self.introduction) }
                @for card in &self.cards { article.card { (card.markup()?) } }
            }
        })
    }
}

impl Card {
    fn markup(&self) -> Result<Markup, ReportError> {
        Ok(html! {
            h3 { (self.title) @for badge in &self.badges { " " span.badge { (badge) } } }
            (facts(&self.facts))
            div.figures { @for figure in &self.figures { (figure.markup(plot::SMALL)?) } }
            @if !self.repeats.is_empty() {
                details {
                    summary { (words::count(self.repeats.len(), "more report")) " at the same time and frequency" }
                    @for repeat in &self.repeats { article { (repeat.markup()?) } }
                }
            }
        })
    }
}

impl Figure {
    fn markup(&self, size: (u32, u32)) -> Result<Markup, ReportError> {
        Ok(html! {
            figure {
                div role="img" aria-label=(self.title) { (PreEscaped(self.plot.to_svg(size)?)) }
                figcaption { b { (self.title) "." } " " (self.caption) }
            }
        })
    }
}

fn facts(facts: &Facts) -> Markup {
    html! { dl { @for (label, value) in facts { div { dt { (label) } dd { (value) } } } } }
}
