//! A grid of powers as a coloured image.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::ReportError;

/// Few enough colours that noise compresses to a few bits a cell.
const COLOURS: usize = 48;

/// Powers over the noise's, on a grid.
#[derive(Debug, Clone)]
pub struct Heatmap {
    /// From left to right, each from bottom to top. All are of one length.
    pub columns: Vec<Vec<f32>>,
    /// The powers that get the darkest and the brightest colour.
    pub shades: Range<f32>,
}

impl Heatmap {
    /// Every colour in turn, for a scale.
    pub(super) fn ramp() -> Self {
        Self { columns: vec![(0..COLOURS).map(|step| step as f32 + 0.5).collect()], shades: 0.0..COLOURS as f32 }
    }

    pub(super) fn scale(&self) -> Range<f64> {
        self.shades.start.into()..self.shades.end.into()
    }

    /// An SVG `<image>` that fills a box of pixels.
    pub(super) fn to_image(&self, (across, down): (Range<i32>, Range<i32>)) -> Result<String, ReportError> {
        let height = self.columns.iter().map(Vec::len).min().unwrap_or(0);
        let Range { start, end } = self.shades;
        let shade = |power: f32| (((power - start) / (end - start) * COLOURS as f32) as u8).min(COLOURS as u8 - 1);
        let rows = (0..height).rev().flat_map(|row| self.columns.iter().map(move |column| shade(column[row])));
        let palette = (0..COLOURS).flat_map(|step| colorous::INFERNO.eval_rational(step, COLOURS).as_array());

        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.columns.len() as u32, height as u32);
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette(palette.collect::<Vec<_>>());
        encoder.set_filter(png::Filter::NoFilter);
        encoder.write_header()?.write_image_data(&rows.collect::<Vec<_>>())?;
        Ok(format!(
            r#"<image x="{}" y="{}" width="{}" height="{}" preserveAspectRatio="none" style="image-rendering:pixelated" href="data:image/png;base64,{}"/>"#,
            across.start,
            down.start,
            across.len(),
            down.len(),
            BASE64_STANDARD.encode(bytes)
        ))
    }
}
