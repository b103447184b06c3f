//! Writes a work unit that this program and the stock application both read.

use num_complex::Complex32;
use quick_xml::escape::escape;

use super::{Analysis, Chirp, Coordinate, DataDesc, Header, Receiver, Splitter, Subband, payload};

/// The file for a header and its samples, which are scaled and rounded to the header's bit depth.
pub fn encode(header: &Header, samples: &[Complex32]) -> Vec<u8> {
    let data = six_bit_lines(&pack(samples, header.bits_per_sample()));
    let start = format!("<data length={} encoding=\"x-setiathome\">", data.len());
    format!("<workunit>\n{}{start}{data}</data>\n</workunit>\n", header_text(header)).into_bytes()
}

fn element(tag: &str, lines: &str) -> String {
    let inner: String = lines.lines().map(|line| format!("  {line}\n")).collect();
    format!("<{tag}>\n{inner}</{tag}>\n")
}

fn header_text(header: &Header) -> String {
    let coords: String = header.coords.iter().map(|entry| element(Coordinate::TAG, &entry.lines())).collect();
    let chirps: String = header.chirps.iter().map(|entry| element(Chirp::TAG, &entry.lines())).collect();
    let group = [
        element(DataDesc::TAG, &(header.data.lines() + &element("coords", &coords))),
        element(Receiver::TAG, &header.receiver.lines()),
        element(Splitter::TAG, &(header.splitter.lines() + "<data_type>encoded</data_type>")),
        element(Analysis::TAG, &(header.analysis.lines() + &element("chirps", &chirps))),
    ];
    let parts = [
        format!("<name>{}</name>\n", escape(&header.name)),
        element("group_info", &group.concat()),
        element(Subband::TAG, &header.subband.lines()),
    ];
    element("workunit_header", &parts.concat())
}

fn pack(samples: &[Complex32], bits: usize) -> Vec<u8> {
    let power: f64 = samples.iter().map(|sample| f64::from(sample.norm_sqr())).sum();
    let part_rms = (power / (2 * samples.len()) as f64).sqrt().max(f64::MIN_POSITIVE) as f32;
    // The size of one part at which rounding and clipping together lose the least of a signal in noise.
    let gain = match bits {
        2 | 4 => 2.2,
        8 => 3.0,
        _ => 24.0,
    } / part_rms;
    if bits == 16 {
        return samples
            .iter()
            .flat_map(|sample| [sample.im, sample.re].map(|x| (x * gain).round() as i8 as u8))
            .collect();
    }
    let edges: Vec<f32> = payload::levels(bits).windows(2).map(|pair| (pair[0] + pair[1]) / 2.0).collect();
    let code = |part: f32| edges.iter().filter(|edge| **edge < part * gain).count() as u32;
    let words = samples.chunks(16 / bits).map(|word| {
        word.iter().rev().fold(0, |word, sample| word << bits | code(sample.re) << (bits / 2) | code(sample.im))
    });
    words.flat_map(|word| (word as u16).to_be_bytes()).collect()
}

fn six_bit_lines(bytes: &[u8]) -> String {
    let mut text = String::from("\n");
    for line in bytes.chunks(48) {
        for three in line.chunks(3) {
            let word = three.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
            text.extend((0..4).map(|group| char::from(0x20 + (word >> (6 * group) & 63) as u8)));
        }
        text.push('\n');
    }
    text
}
