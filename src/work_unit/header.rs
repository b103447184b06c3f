//! The header fields that the search uses, under their names in the file.

use std::fmt::{Display, Write};

use quick_xml::escape::escape;

use super::WorkUnitError;
use crate::xml::Element;

/// A type that a header field can have.
trait Field: Sized + Display {
    /// Reads the field's text, which is empty where the field is absent. An error says what was wanted.
    fn from_text(text: &str) -> Result<Self, &'static str>;
}

impl Field for f64 {
    fn from_text(text: &str) -> Result<Self, &'static str> {
        let number = if text.is_empty() { Some(0.0) } else { text.parse().ok() };
        number.filter(|number: &f64| number.is_finite()).ok_or("a finite number")
    }
}

impl Field for usize {
    fn from_text(text: &str) -> Result<Self, &'static str> {
        let whole = f64::from_text(text).ok().filter(|number| *number >= 0.0 && number.fract() == 0.0);
        whole.map(|number| number as usize).ok_or("a whole number, 0 or more")
    }
}

impl Field for String {
    fn from_text(text: &str) -> Result<Self, &'static str> {
        Ok(text.to_owned())
    }
}

fn read_field<T: Field>(parent: Option<&Element>, section: &str, name: &str) -> Result<T, WorkUnitError> {
    let refuse = |problem: String| WorkUnitError::field(&format!("{section}/{name}"), problem);
    let mut texts = parent.into_iter().flat_map(|parent| parent.all(name)).map(Element::text);
    let text = texts.next().unwrap_or("");
    if texts.any(|other| other != text) {
        return Err(refuse("is given twice, with different values".to_owned()));
    }
    T::from_text(text).map_err(|wanted| {
        refuse(format!("is {:?}, where {wanted} is needed", text.chars().take(40).collect::<String>()))
    })
}

/// Declares a struct whose fields are the children of one element, with the code that reads and writes them.
macro_rules! section {
    ($(#[$doc:meta])* $name:ident = $tag:literal { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq)]
        pub struct $name { $($(#[$field_doc])* pub $field: $type,)* }

        impl $name {
            pub(super) const TAG: &str = $tag;

            fn read(element: Option<&Element>) -> Result<Self, WorkUnitError> {
                Ok(Self { $($field: read_field(element, $tag, stringify!($field))?,)* })
            }

            /// The fields as elements, one to a line.
            pub(super) fn lines(&self) -> String {
                let mut text = String::new();
                $(let _ = writeln!(text, "<{0}>{1}</{0}>", stringify!($field), escape(self.$field.to_string()));)*
                text
            }
        }
    };
}

section! {
    /// When the samples were recorded, and how far the telescope moved meanwhile.
    DataDesc = "data_desc" {
        /// Degrees.
        true_angle_range: f64,
        time_recorded_jd: f64,
        nsamples: usize,
    }
}

section! {
    /// Where the telescope pointed at one Julian date: right ascension in hours, declination in degrees.
    Coordinate = "coordinate_t" { time: f64, ra: f64, dec: f64, }
}

section! {
    /// The telescope's receiver.
    Receiver = "receiver_cfg" {
        name: String,
        /// Degrees, at `center_freq`.
        beam_width: f64,
        /// Megahertz.
        center_freq: f64,
    }
}

section! {
    /// How the recording was cut into work units.
    Splitter = "splitter_cfg" { ifft_len: usize, wu_bits_per_sample: usize, }
}

section! {
    /// The FFT lengths (a bit mask) to search up to one drift rate (Hz/s).
    Chirp = "chirp_parameter_t" { chirp_limit: f64, fft_len_flags: usize, }
}

section! {
    /// The band that the samples cover, in hertz.
    Subband = "subband_desc" { center: f64, base: f64, sample_rate: f64, }
}

section! {
    /// The project's thresholds and settings for the search.
    Analysis = "analysis_cfg" {
        spike_thresh: f64,
        spikes_per_spectrum: usize,
        autocorr_thresh: f64,
        autocorr_per_spectrum: usize,
        autocorr_fftlen: usize,
        gauss_null_chi_sq_thresh: f64,
        gauss_chi_sq_thresh: f64,
        gauss_power_thresh: f64,
        gauss_peak_power_thresh: f64,
        gauss_pot_length: usize,
        pulse_thresh: f64,
        pulse_display_thresh: f64,
        pulse_max: usize,
        pulse_min: usize,
        pulse_fft_max: usize,
        pulse_pot_length: usize,
        triplet_thresh: f64,
        triplet_max: usize,
        triplet_min: usize,
        pot_overlap_factor: f64,
        pot_t_offset: f64,
        pot_min_slew: f64,
        pot_max_slew: f64,
        chirp_resolution: f64,
        /// A bit mask: a length is in use where its own bit is set.
        analysis_fft_lengths: usize,
        bsmooth_boxcar_length: usize,
        bsmooth_chunk_size: usize,
        pulse_beams: f64,
        max_signals: usize,
    }
}

/// What a work unit says about its samples and their search.
#[derive(Debug, Clone, PartialEq)]
pub struct Header {
    pub name: String,
    pub data: DataDesc,
    pub coords: Vec<Coordinate>,
    pub receiver: Receiver,
    pub splitter: Splitter,
    pub analysis: Analysis,
    pub chirps: Vec<Chirp>,
    pub subband: Subband,
}

impl Header {
    /// Reads a `<workunit_header>` element. Unknown fields are ignored, and absent numbers read as 0.
    pub fn parse(text: &[u8]) -> Result<Self, WorkUnitError> {
        let root = Element::parse(text)
            .map_err(|error| WorkUnitError::NotAWorkUnit(format!("<workunit_header> is garbled: {error}")))?;
        let find = |path: &str| root.find(&format!("workunit_header/{path}"));
        let section = |tag: &str| find(&format!("group_info/{tag}"));
        let list = |path: &str, tag: &'static str| section(path).into_iter().flat_map(move |list| list.all(tag));
        Ok(Self {
            name: root.text_at("workunit_header/name").to_owned(),
            data: DataDesc::read(section(DataDesc::TAG))?,
            coords: list("data_desc/coords", Coordinate::TAG)
                .map(|entry| Coordinate::read(Some(entry)))
                .collect::<Result<_, _>>()?,
            receiver: Receiver::read(section(Receiver::TAG))?,
            splitter: Splitter::read(section(Splitter::TAG))?,
            analysis: Analysis::read(section(Analysis::TAG))?,
            chirps: list("analysis_cfg/chirps", Chirp::TAG)
                .map(|entry| Chirp::read(Some(entry)))
                .collect::<Result<_, _>>()?,
            subband: Subband::read(find(Subband::TAG))?,
        })
    }

    /// Bits in one sample, real and imaginary parts together.
    pub fn bits_per_sample(&self) -> usize {
        match self.splitter.wu_bits_per_sample {
            0 => 2,
            bits => bits,
        }
    }

    /// How long the samples last.
    pub fn duration_s(&self) -> f64 {
        self.data.nsamples as f64 / self.subband.sample_rate
    }

    /// The sky frequencies that the samples cover.
    pub fn band_hz(&self) -> std::ops::Range<f64> {
        let lowest_hz = self.subband.base - self.subband.sample_rate / (2.0 * self.splitter.ifft_len as f64);
        lowest_hz..lowest_hz + self.subband.sample_rate
    }

    /// The beam's width at this band's frequency.
    pub fn beam_deg(&self) -> f64 {
        self.receiver.beam_width * self.receiver.center_freq * 1e6 / self.subband.center
    }

    /// The FFT lengths in use, shortest first.
    pub fn fft_lens(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..usize::BITS).map(|bit| 1 << bit).filter(|len| self.analysis.analysis_fft_lengths & len != 0)
    }
}
