//! Describes a chart to plotly. The page's script adds the colours, which follow the theme.

use maud::{Markup, html};
use patchbench_model::Percent;
use patchbench_model::words::shortened;
use patchbench_report::Comparison;
use plotly::common::{
    Anchor, DashType, ErrorData, ErrorType, ExponentFormat, HoverInfo, Line, Marker, MarkerSymbol,
    Mode, Orientation, Title,
};
use plotly::layout::{
    Axis, AxisType, DragMode, HoverMode, Legend, Margin, RangeMode, Shape, ShapeLayer, ShapeLine,
    ShapeType,
};
use plotly::{Layout, Plot, Scatter};

/// Values that span more than this factor get a logarithmic axis.
const WIDE_RANGE: f64 = 30.0;
const MOST_TICKS: usize = 16;
const LEGEND_LINE_CHARS: usize = 32;
const TICK_LINE_CHARS: usize = 20;
const MOST_TICK_CHARS: usize = 80;
/// Of the title of a saved image.
const TITLE_LINE_CHARS: usize = 100;

pub struct Chart {
    pub caption: String,
    pub x_title: String,
    /// The labels of x = 0, 1, 2 and so on. With none, x is a plain number.
    pub categories: Vec<String>,
    /// Whether neighbours along x have to do with each other, and so are joined by lines.
    pub joined: bool,
    pub y: Scale,
    pub series: Vec<Series>,
}

pub enum Scale {
    /// Percent of the reference, with the margin as a band.
    Ratio(Option<Percent>),
    /// Values in a unit, from zero.
    Values(String),
    /// Values in a unit, close up.
    Spread(String),
}

pub struct Series {
    pub name: String,
    /// Chooses the colour, and with it the marker's shape.
    pub colour: usize,
    /// Chooses the line's dashes, and with them the marker's fill.
    pub dash: usize,
    pub points: Vec<Point>,
}

pub struct Point {
    pub x: usize,
    /// Absent where nothing was measured, which leaves a gap.
    pub y: Option<f64>,
    pub bounds: Option<(f64, f64)>,
    pub note: String,
}

impl Point {
    pub fn value(x: usize, y: Option<f64>) -> Self {
        Self { x, y, bounds: None, note: String::new() }
    }

    pub fn ratio(x: usize, comparison: &Comparison) -> Self {
        let percent = |ratio: Option<f64>| ratio.map(|ratio| ratio * 100.0);
        Self {
            x,
            y: percent(comparison.ratio),
            bounds: percent(comparison.low).zip(percent(comparison.high)),
            note: comparison.outcome(),
        }
    }
}

/// plotly reads labels as a kind of HTML, with `%{...}` placeholders.
fn plain(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace("%{", "&#37;{")
}

/// Names often differ only at their ends, so they are broken into lines and never cut.
fn wrapped(text: &str, width: usize) -> String {
    let mut lines = vec![String::new()];
    for word in text.split_inclusive([' ', '-', '_', ',', '/']) {
        for piece in Vec::from_iter(word.chars()).chunks(width) {
            match lines.last_mut().filter(|line| line.chars().count() + piece.len() <= width) {
                Some(line) => line.extend(piece),
                None => lines.push(piece.iter().collect()),
            }
        }
    }
    Vec::from_iter(lines.iter().map(|line| plain(line))).join("<br>")
}

/// The stylesheet has 10 colours. With 7 shapes, the first 70 series each have a pair of their own.
fn symbol(series: &Series) -> MarkerSymbol {
    use MarkerSymbol::*;
    let shapes = [
        [Circle, CircleOpen, CircleOpenDot],
        [Square, SquareOpen, SquareOpenDot],
        [Diamond, DiamondOpen, DiamondOpenDot],
        [TriangleUp, TriangleUpOpen, TriangleUpOpenDot],
        [Cross, CrossOpen, CrossOpenDot],
        [X, XOpen, XOpenDot],
        [Star, StarOpen, StarOpenDot],
    ];
    let fills = &shapes[series.colour % shapes.len()];
    fills[series.dash % fills.len()].clone()
}

impl Chart {
    pub fn render(&self) -> Markup {
        let mut plot = Plot::new();
        for (index, series) in self.series.iter().enumerate() {
            plot.add_trace(self.trace(index, series));
        }
        plot.set_layout(self.layout());
        let caption = format!("{}{}", self.caption, self.intervals());
        let title = wrapped(&caption, TITLE_LINE_CHARS);
        html! {
            figure.chart.scripted data-figure=(plot.to_json()) data-title=(title) {
                figcaption {
                    span { (caption) }
                    button.small type="button" data-save="png" aria-label="Save as PNG" { "PNG" }
                    button.small type="button" data-save="svg" aria-label="Save as SVG" { "SVG" }
                }
                div.plot role="img" aria-label=(caption) {}
                p.undrawn.muted { "The script that draws this chart has not loaded. If this stays, reload the page." }
            }
        }
    }

    /// What the caption may say of the bars.
    fn intervals(&self) -> &'static str {
        let drawn = || self.series.iter().flat_map(|it| &it.points).filter(|it| it.y.is_some());
        match (&self.y, drawn().filter(|it| it.bounds.is_some()).count()) {
            (Scale::Values(_) | Scale::Spread(_), _) => "",
            (_, 0) => "; too few rounds for intervals",
            (_, bars) if bars < drawn().count() => "; 95% intervals where the rounds suffice",
            _ => "; 95% intervals",
        }
    }

    fn trace(&self, index: usize, series: &Series) -> Box<Scatter<f64, Option<f64>>> {
        let dashes = [DashType::Solid, DashType::Dash, DashType::Dot];
        let is_ratio = matches!(self.y, Scale::Ratio(_));
        // Side by side, so that intervals do not hide one another.
        let place = (index as f64 + 0.5) / self.series.len() as f64 - 0.5;
        let shift = if is_ratio { place * if self.joined { 0.3 } else { 0.6 } } else { 0.0 };
        let points = &series.points;
        let x = points.iter().map(|point| point.x as f64 + shift).collect();
        let dense = points.len() > 30;
        let marker = Marker::new().symbol(symbol(series));
        let trace = Scatter::new(x, points.iter().map(|point| point.y).collect())
            .name(wrapped(&series.name, LEGEND_LINE_CHARS))
            .meta(series.colour as f64)
            .mode(if self.joined { Mode::LinesMarkers } else { Mode::Markers })
            .marker(marker.size(if dense { 4 } else { 6 }))
            .line(Line::new().width(1.25).dash(dashes[series.dash % dashes.len()].clone()))
            .hover_info(HoverInfo::Text)
            .hover_text_array(points.iter().map(|point| self.hover(series, point)).collect());
        if !is_ratio {
            return trace;
        }
        // A bar of no length would still get its caps, and look like a perfect measurement.
        let reach = |point: &Point| {
            point
                .y
                .zip(point.bounds)
                .map_or((f64::NAN, f64::NAN), |(y, (low, high))| (y - low, high - y))
        };
        let (below, above) = points.iter().map(reach).unzip();
        let bars = ErrorData::new(ErrorType::Data).symmetric(false).thickness(1.25).width(3);
        trace.error_y(bars.array(above).array_minus(below))
    }

    fn hover(&self, series: &Series, point: &Point) -> String {
        let Some(y) = point.y else { return String::new() };
        let x = self.categories.get(point.x).cloned().unwrap_or(point.x.to_string());
        let value = match (&self.y, point.bounds) {
            (Scale::Ratio(_), Some((low, high))) => format!("{y:.1}% [{low:.1}, {high:.1}]"),
            (Scale::Ratio(_), None) => format!("{y:.1}%, too few rounds for an interval,"),
            (Scale::Values(unit) | Scale::Spread(unit), _) => format!("{} {unit}", figure(y)),
        };
        let lines =
            [&series.name, &format!("{} {x}", self.x_title), &format!("{value} {}", point.note)];
        lines.map(|line| plain(line.trim())).join("<br>")
    }

    fn layout(&self) -> Layout {
        let axis = |title: &str| {
            Axis::new()
                .title(Title::with_text(wrapped(title, 2 * LEGEND_LINE_CHARS)))
                .auto_margin(true)
                .fixed_range(true)
        };
        let mut x = axis(&self.x_title).show_grid(false).show_line(true);
        if !self.categories.is_empty() {
            let step = self.categories.len().div_ceil(MOST_TICKS);
            let ticks = self.categories.iter().enumerate().step_by(step);
            let label = |text| wrapped(&shortened(text, MOST_TICK_CHARS), TICK_LINE_CHARS);
            let (values, labels) = ticks.map(|(at, text)| (at as f64, label(text))).unzip();
            let range = vec![-0.5, self.categories.len() as f64 - 0.5];
            x = x.tick_values(values).tick_text(labels).range(range);
        }
        let values = || self.series.iter().flat_map(|it| &it.points).filter_map(|point| point.y);
        let least = values().fold(f64::INFINITY, f64::min);
        let wide = least > 0.0 && values().any(|value| value > least * WIDE_RANGE);
        let y = match &self.y {
            Scale::Ratio(_) => axis("").tick_suffix("%"),
            Scale::Values(unit) if !wide => axis(unit).range_mode(RangeMode::ToZero),
            Scale::Values(unit) | Scale::Spread(unit) => axis(unit),
        };
        let y = if wide { y.type_(AxisType::Log).dtick(1.0) } else { y };
        let legend = Legend::new().orientation(Orientation::Horizontal).x(0.0).y(1.02);
        let mut layout = Layout::new()
            .x_axis(x)
            .y_axis(y.exponent_format(ExponentFormat::None))
            .show_legend(true)
            .legend(legend.y_anchor(Anchor::Bottom))
            .hover_mode(HoverMode::Closest)
            .drag_mode(DragMode::False)
            .margin(Margin::new().left(50).right(10).top(30).bottom(45));
        if let Scale::Ratio(margin) = self.y {
            let across = |kind, reach: f64| {
                let shape = Shape::new().shape_type(kind).layer(ShapeLayer::Below).x_ref("paper");
                shape.x0(0.0).x1(1.0).y0(100.0 - reach).y1(100.0 + reach)
            };
            layout.add_shape(across(ShapeType::Line, 0.0).line(ShapeLine::new().width(1.0)));
            if let Some(margin) = margin {
                let band = across(ShapeType::Rect, margin.0).opacity(0.15);
                layout.add_shape(band.line(ShapeLine::new().width(0.0)));
            }
        }
        layout
    }
}

/// One sample, with five significant digits.
pub fn figure(value: f64) -> String {
    let decimals = if value.is_normal() { 4.0 - value.abs().log10().floor() } else { 0.0 };
    format!("{value:.*}", decimals.clamp(0.0, 12.0) as usize)
}
