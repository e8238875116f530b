//! The footer of a mail: what readers ask first, without what only a repetition needs.

use super::without_paths;
use crate::view::Fact;
use crate::words::grouped;
use patchbench_model::{Layouts, RunResult, Source};

/// The attached result holds the rest of the line on rounds.
const LEFT_OUT: [&str; 2] = [", precision ", ", seed "];

pub(super) fn brief(result: &RunResult, footer: &[Fact]) -> Vec<Fact> {
    let variants = result.plan.iter().flat_map(|plan| &plan.variants);
    let base = result.provenance.iter().map(|known| &known.pin.source);
    let base = base.chain(result.plan.iter().map(|plan| &plan.source));
    let base =
        base.filter_map(|it| if let Source::Install { path } = it { Some(path) } else { None });
    let installs: Vec<_> = variants.filter_map(|it| it.install.as_ref()).chain(base).collect();
    let layouts = result.provenance.as_ref().map(|known| known.layouts);

    let shorten = |Fact { label, text }: &Fact| {
        let mut text = text.clone();
        for path in &installs {
            text = text.replace(&format!("prebuilt in {path}"), "prebuilt");
        }
        let label = match label.as_str() {
            "run" | "unclear" => return None,
            "mode" | "pinned" => "trials",
            "layouts" => {
                text = match layouts? {
                    Layouts::Shuffled => "each with a new link order".into(),
                    Layouts::Fixed => "one link order, which alone may cause a few percent".into(),
                };
                "rounds"
            }
            "rounds" => {
                let ends = LEFT_OUT.iter().filter_map(|part| text.find(part));
                text.truncate(ends.min().unwrap_or(text.len()));
                label
            }
            _ => label,
        };
        Some((label.to_owned(), without_paths(&text)))
    };
    let mut facts = Vec::new();
    for (label, mut texts) in grouped(footer.iter().filter_map(shorten)) {
        match label.as_str() {
            "trials" => texts = vec![texts.join("; ")],
            // The count of the rounds comes before their layouts.
            "rounds" => texts = vec![texts.into_iter().rev().collect::<Vec<_>>().join("; ")],
            _ => {}
        }
        facts.extend(texts.into_iter().map(|text| Fact { label: label.clone(), text }));
    }
    facts
}
