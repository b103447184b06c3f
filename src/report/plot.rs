//! One chart as SVG: axes with units, then layers of lines, marks and a heat map.

use std::ops::Range;

use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::{Heatmap, ReportError};
use crate::result::Kind;

/// A point in a chart's own units.
pub type Point = (f64, f64);
pub use plotters::style::RGBColor as Colour;

/// For labels, and for marks that belong to no kind.
pub const INK: Colour = Colour(0xc9, 0xd1, 0xe3);
/// For guides.
pub const GUIDE: Colour = Colour(0xff, 0xff, 0xff);
const AXIS: Colour = Colour(0x6b, 0x76, 0x93);
const PAPER: Colour = Colour(0x14, 0x1a, 0x2b);
const FONT: &str = "sans-serif";

/// A size that stays legible on a phone.
pub const SMALL: (u32, u32) = (440, 290);

/// The colour and the mark that stand for a kind everywhere on a page. They differ in shape as well as hue.
pub fn style(kind: Kind) -> (Colour, Mark) {
    match kind {
        Kind::Spike => (Colour(0x56, 0xb4, 0xe9), Mark::Disc),
        Kind::Autocorr => (Colour(0xe0, 0x8f, 0xd0), Mark::Diamond),
        Kind::Gaussian => (Colour(0x3d, 0xd6, 0xa0), Mark::Square),
        Kind::Pulse => (Colour(0xff, 0x9f, 0x43), Mark::Triangle),
        Kind::Triplet => (Colour(0xf0, 0xe4, 0x42), Mark::Wedge),
        // No page has both Gaussians and carriers.
        Kind::Carrier => style(Kind::Gaussian),
    }
}

/// The shape of a mark.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Disc,
    Diamond,
    Square,
    Triangle,
    /// A triangle on its point.
    Wedge,
    /// An open circle, which leaves what it marks in sight.
    Ring,
}

impl Mark {
    /// A character of the same shape, for keys.
    pub fn glyph(self) -> char {
        match self {
            Self::Disc => '●',
            Self::Diamond => '◆',
            Self::Square => '■',
            Self::Triangle => '▲',
            Self::Wedge => '▼',
            Self::Ring => '○',
        }
    }
}

/// Something drawn on the axes. Points that are not finite are left out.
#[derive(Debug, Clone)]
pub enum Layer {
    Line(Vec<Point>, Colour),
    Dashes(Vec<Point>, Colour),
    /// A line through each value's own stretch of x, filled down to the axis. The x values are evenly spaced.
    Steps(Vec<Point>, Colour),
    Marks(Vec<Point>, Colour, Mark),
    /// A dashed level across the chart, with its name.
    Level(f64, &'static str),
    /// Words that end just above a point.
    Label(Point, &'static str, Colour),
}

/// A labelled range.
#[derive(Debug, Clone)]
pub struct Axis {
    pub label: String,
    range: Range<f64>,
}

impl Axis {
    /// The label gives the unit. A range that is empty or not finite is replaced by one that can be drawn.
    pub fn new(label: impl Into<String>, range: Range<f64>) -> Self {
        let (size, span) = (range.start.abs().max(range.end.abs()), range.end - range.start);
        let drawable = size < 1e18 && span > 1e-12 * size.max(1.0);
        Self { label: label.into(), range: if drawable { range } else { 0.0..1.0 } }
    }

    /// From 0 to a little over the highest of some values.
    pub fn up_to(label: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        Self::new(label, 0.0..1.12 * values.into_iter().filter(|value| value.is_finite()).fold(0.0, f64::max))
    }

    fn clamp(&self, value: f64) -> f64 {
        value.clamp(self.range.start, self.range.end)
    }

    /// A tick's value, with no more decimals than it has.
    fn tick(&self, value: f64) -> String {
        let scale = 10f64.powf(3.0 - (self.range.end - self.range.start).log10().floor());
        ((value * scale).round() / scale + 0.0).to_string().replace('-', "−")
    }
}

/// A chart.
#[derive(Debug, Clone)]
pub struct Plot {
    pub x: Axis,
    pub y: Axis,
    /// It fills the axes, under the layers.
    pub heatmap: Option<Heatmap>,
    pub layers: Vec<Layer>,
}

type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

impl Plot {
    pub fn new(x: Axis, y: Axis, layers: impl IntoIterator<Item = Layer>) -> Self {
        Self { x, y, heatmap: None, layers: layers.into_iter().collect() }
    }

    /// An `<svg>` element of this size, which scales with its box.
    pub fn to_svg(&self, size: (u32, u32)) -> Result<String, ReportError> {
        const SCALE_WIDTH: u32 = 64;
        let mut svg = String::new();
        let root = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        let (main, side) = root.split_horizontally(size.0 - self.heatmap.as_ref().map_or(0, |_| SCALE_WIDTH));
        let mut chart = ChartBuilder::on(&main)
            .margin_top(10)
            .margin_right(12)
            .x_label_area_size(44)
            .y_label_area_size(68)
            .build_cartesian_2d(self.x.range.clone(), self.y.range.clone())?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(AXIS.mix(if self.heatmap.is_some() { 0.0 } else { 0.22 }))
            .axis_style(AXIS)
            .x_labels(size.0 as usize / 64)
            .y_labels(size.1 as usize / 40)
            .label_style((FONT, 16, &INK))
            .x_label_formatter(&|value| self.x.tick(*value))
            .y_label_formatter(&|value| self.y.tick(*value))
            .x_desc(&self.x.label)
            .y_desc(&self.y.label)
            .draw()?;
        self.layers.iter().try_for_each(|layer| self.draw(&mut chart, layer))?;

        let mut under = format!(r#"<rect width="100%" height="100%" fill="{}"/>"#, css(PAPER));
        if let Some(heatmap) = &self.heatmap {
            let axis = Axis::new("power / noise", heatmap.scale());
            let mut scale = ChartBuilder::on(&side)
                .margin_top(10)
                .margin_bottom(44)
                .right_y_label_area_size(SCALE_WIDTH - 9)
                .build_cartesian_2d(0.0..1.0, axis.range.clone())?;
            let mut mesh = scale.configure_mesh();
            mesh.disable_mesh().axis_style(AXIS).label_style((FONT, 16, &INK)).y_labels(5).y_desc(&axis.label);
            mesh.set_all_tick_mark_size(3).y_label_formatter(&|value| axis.tick(*value)).draw()?;
            under += &heatmap.to_image(chart.plotting_area().get_pixel_range())?;
            under += &Heatmap::ramp().to_image(scale.plotting_area().get_pixel_range())?;
        }
        root.present()?;
        drop((chart, main, side, root));
        // plotters embeds bitmaps only by way of a large image library, so they are slipped in under its drawing.
        Ok(svg.replacen('>', &format!(">{under}"), 1))
    }

    fn draw(&self, chart: &mut Chart, layer: &Layer) -> Drawn {
        let inside = |points: &[Point]| -> Vec<Point> {
            let finite = points.iter().filter(|(x, y)| x.is_finite() && y.is_finite());
            finite.map(|&(x, y)| (self.x.clamp(x), self.y.clamp(y))).collect()
        };
        match layer {
            Layer::Line(points, colour) => {
                chart.draw_series([PathElement::new(inside(points), colour.stroke_width(2))])?;
            }
            Layer::Dashes(points, colour) => {
                chart.draw_series(DashedLineSeries::new(inside(points), 5, 5, colour.mix(0.75).stroke_width(1)))?;
            }
            Layer::Steps(points, colour) => {
                let half = points.first().zip(points.get(1)).map_or(0.5, |(first, second)| (second.0 - first.0) / 2.0);
                let top = inside(&points.iter().flat_map(|&(x, y)| [(x - half, y), (x + half, y)]).collect::<Vec<_>>());
                let floor = [top.last(), top.first()].into_iter().flatten().map(|&(x, _)| (x, self.y.range.start));
                chart.draw_series([Polygon::new(
                    top.iter().copied().chain(floor).collect::<Vec<_>>(),
                    colour.mix(0.3),
                )])?;
                chart.draw_series([PathElement::new(top, colour)])?;
            }
            Layer::Marks(points, colour, mark) => {
                inside(points).into_iter().try_for_each(|point| draw_mark(chart, point, *colour, *mark))?;
            }
            Layer::Level(level, name) if self.y.range.contains(level) => {
                let ends = [(self.x.range.start, *level), (self.x.range.end, *level)];
                self.draw(chart, &Layer::Dashes(ends.to_vec(), INK))?;
                self.draw(chart, &Layer::Label(ends[1], name, INK))?;
            }
            Layer::Label(point, text, colour) => {
                let font = (FONT, 15).into_font().color(colour).pos(Pos::new(HPos::Right, VPos::Bottom));
                chart.draw_series(
                    inside(&[*point])
                        .into_iter()
                        .map(|point| EmptyElement::at(point) + Text::new(*text, (-2, -2), font.clone())),
                )?;
            }
            Layer::Level(..) => {}
        }
        Ok(())
    }
}

fn draw_mark(chart: &Chart, point: Point, colour: Colour, mark: Mark) -> Drawn {
    let (area, fill) = (chart.plotting_area(), colour.mix(0.85).filled());
    let corners = match mark {
        Mark::Disc => return area.draw(&Circle::new(point, 5, fill)),
        Mark::Ring => return area.draw(&Circle::new(point, 11, colour.stroke_width(1))),
        Mark::Diamond => vec![(0, -7), (7, 0), (0, 7), (-7, 0)],
        Mark::Square => vec![(-5, -5), (5, -5), (5, 5), (-5, 5)],
        Mark::Triangle => vec![(0, -7), (6, 4), (-6, 4)],
        Mark::Wedge => vec![(0, 7), (6, -4), (-6, -4)],
    };
    area.draw(&(EmptyElement::at(point) + Polygon::new(corners, fill)))
}

/// A colour as CSS writes it.
pub fn css(Colour(red, green, blue): Colour) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}
