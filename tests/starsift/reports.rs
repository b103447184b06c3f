//! `report`, on the stock application's results.

use std::fs;

use starsift::detect::Job;
use starsift::report::plot::Layer;
use starsift::report::{self, Card};
use starsift::result::ResultFile;
use starsift::work_unit::WorkUnit;

use crate::support::{starsift, testdata};

/// The page for a result's text, or the message.
fn page(result: &str, input: Option<&str>) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.sah"), result).unwrap();
    let input = input.into_iter().flat_map(|name| ["--input".into(), testdata(name)]);
    let output = starsift(&folder).args(["report", "a.sah", "-o", "a.html"]).args(input).output().unwrap();
    let page = fs::read_to_string(folder.path().join("a.html"));
    assert_eq!(page.is_ok(), output.status.success());
    page.map_err(|_| String::from_utf8(output.stderr).unwrap())
}

fn stock(name: &str) -> String {
    fs::read_to_string(testdata(name)).unwrap()
}

#[test]
fn every_signal_has_its_pictures_and_the_page_needs_no_network() {
    for (input, pictures, waterfalls) in [(None, 30, 0), (Some("overflow.wu"), 60, 30)] {
        let page = page(&stock("overflow.sah"), input).unwrap();
        // The overview is drawn at two widths.
        assert_eq!(page.matches("<svg").count(), pictures + 2);
        assert_eq!(page.matches("<b>Waterfall.").count(), waterfalls);
        assert!(page.split(" href=\"").skip(1).all(|link| link.starts_with('#') || link.starts_with("data:")));
        assert!(!page.contains(" src=") && !page.contains("url(") && page.contains("stopped there"));
    }
}

#[test]
fn each_curve_from_the_samples_passes_its_threshold_as_the_result_says() {
    for name in ["five-kinds", "stationary"] {
        let result = ResultFile::read(&testdata(&format!("{name}.sah"))).unwrap();
        let job = Job::new(WorkUnit::read(&testdata(&format!("{name}.wu"))).unwrap()).unwrap();
        let page = report::page(&result, Some(&job)).unwrap();
        let sections = page.sections.iter().filter(|section| section.title != "Gaussians");
        let cards: Vec<&Card> = sections.flat_map(|section| &section.cards).collect();
        assert!(cards.len() >= 3);
        for card in cards.into_iter().flat_map(|card| card.repeats.iter().chain([card])) {
            let [Layer::Steps(points, _), Layer::Level(level, _), ..] = &card.figures[0].plot.layers[..] else {
                panic!("{name}: {} has no curve and threshold", card.title);
            };
            let passes = points.iter().any(|point| point.1 > *level);
            let (power, threshold) = card.facts[0].1.split_once(", threshold ").unwrap();
            assert_eq!(passes, power.parse::<f64>().unwrap() > threshold.parse().unwrap(), "{name}: {}", card.title);
        }
    }
}

#[test]
fn a_name_stays_text_and_the_placeholder_is_not_drawn() {
    let text = stock("stationary.sah").replacen("<name>", "<name>&lt;script&gt;\"", 1);
    let page = page(&text, Some("stationary.wu")).unwrap();
    assert!(page.contains("<h1>&lt;script&gt;&quot;") && !page.contains("<script") && !page.contains("Gaussian"));
}

#[test]
fn another_work_unit_is_refused() {
    let message = page(&stock("five-kinds.sah"), Some("stationary.wu")).unwrap_err();
    assert!(message.contains("stationary.wu") && message.contains("not the work unit"), "{message}");
}

#[test]
fn absurd_numbers_give_a_page_or_a_message() {
    let text = stock("five-kinds.sah");
    let text = format!("{}{}", &text[..text.find("<spike>").unwrap()], &text[text.find("<best_spike>").unwrap()..]);
    let fields =
        ["peak_power", "mean_power", "time", "freq", "detection_freq", "chirp_rate", "fft_len", "period", "sigma"];
    for (field, value) in fields.into_iter().flat_map(|field| ["0", "nan", "-1e300", "1e30"].map(|it| (field, it))) {
        let (header, body) = text.split_once("</workunit_header>").unwrap();
        let tag = format!("<{field}>");
        let line = |line: &str| if line.contains(&tag) { format!("{tag}{value}</{field}>") } else { line.to_owned() };
        let altered = format!("{header}</workunit_header>{}", body.lines().map(line).collect::<String>());
        for input in [None, Some("five-kinds.wu")] {
            let message = page(&altered, input).err().unwrap_or_default();
            assert!(!message.contains("panicked"), "{field} {value}: {message}");
        }
    }
}
