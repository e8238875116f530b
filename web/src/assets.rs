//! The styles and scripts, embedded. An address holds a hash of the content, so it is cached for good.

use flate2::{Compression, write::GzEncoder};
use patchbench_model::blob::sha256;
use std::io::Write;
use std::sync::{LazyLock, OnceLock};

const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLE: &str = concat!(
    include_str!("../assets/base.css"),
    include_str!("../assets/report.css"),
    include_str!("../assets/schedule.css"),
);
const OURS: &[(&str, &str, &str)] = &[
    ("style.css", "text/css; charset=utf-8", STYLE),
    ("icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
    ("main.js", SCRIPT, include_str!("../assets/main.js")),
    ("charts.js", SCRIPT, include_str!("../assets/charts.js")),
    ("dom.js", SCRIPT, include_str!("../assets/dom.js")),
    ("live.js", SCRIPT, include_str!("../assets/live.js")),
    ("tables.js", SCRIPT, include_str!("../assets/tables.js")),
    ("schedule.js", SCRIPT, include_str!("../assets/schedule.js")),
    ("draft.js", SCRIPT, include_str!("../assets/draft.js")),
    ("dropped.js", SCRIPT, include_str!("../assets/dropped.js")),
];
pub(crate) const PLOTLY: &str = "plotly.js";

pub struct Asset {
    name: &'static str,
    pub version: String,
    pub content_type: &'static str,
    pub text: String,
    gzipped: OnceLock<Vec<u8>>,
}

static ASSETS: LazyLock<Vec<Asset>> = LazyLock::new(|| {
    let hash = |text: &str| sha256(text.as_bytes())[..12].to_owned();
    let asset = |name, content_type, version, text| Asset {
        name,
        version,
        content_type,
        text,
        gzipped: OnceLock::new(),
    };
    // Our scripts import one another by relative names, so they share one version.
    let ours = hash(&String::from_iter(OURS.iter().map(|(.., text)| *text)));
    let mut assets: Vec<_> = OURS
        .iter()
        .map(|&(name, kind, text)| asset(name, kind, ours.clone(), text.to_owned()))
        .collect();
    let plotly = plotly_script();
    // Its opening comment names its release, which spares hashing megabytes.
    let release = plotly.split_once("*/").map_or(&*plotly, |(banner, _)| banner);
    assets.push(asset(PLOTLY, SCRIPT, hash(release), plotly));
    assets
});

/// The plotly crate hands its script out only inside a `<script>` element, followed by MathJax.
fn plotly_script() -> String {
    let elements = plotly::Plot::offline_js_sources();
    let first = elements.split_once('>').and_then(|(_, rest)| rest.split_once("</script>"));
    first.expect("plotly's script is the first element").0.to_owned()
}

impl Asset {
    pub fn named(name: &str) -> Option<&'static Self> {
        ASSETS.iter().find(|asset| asset.name == name)
    }

    /// Compresses it on the first call.
    pub fn gzipped(&self) -> &[u8] {
        self.gzipped.get_or_init(|| {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
            let written = encoder.write_all(self.text.as_bytes());
            written.and_then(|()| encoder.finish()).expect("writing to memory succeeds")
        })
    }
}

pub(crate) fn address(name: &str) -> String {
    let asset = Asset::named(name).expect("pages name only embedded assets");
    format!("/assets/{}/{name}", asset.version)
}
