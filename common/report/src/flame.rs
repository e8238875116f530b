//! Flame graphs as SVG without scripts or styles, so that they work under a strict security policy.
//!
//! Stacks are written `outer;inner`, each with its number of samples.

use std::collections::BTreeMap;

const WIDTH: f64 = 1200.0;
const PADDING: f64 = 10.0;
const FRAME_HEIGHT: f64 = 17.0;
const CAPTION_HEIGHT: f64 = 28.0;
const CHARACTER_WIDTH: f64 = 7.3;
/// Narrower frames are left out, which bounds the picture's size.
const NARROWEST: f64 = 0.5;
const DEEPEST: usize = 200;
/// The change in a frame's share that gets the strongest colour, unless some frame's is larger.
const STRONG_CHANGE: f64 = 0.05;

/// One profile, with the callers at the bottom.
pub fn graph(title: &str, stacks: &BTreeMap<String, u64>) -> String {
    let root = Frame::root([stacks]);
    let mut canvas = Canvas::new(title);
    canvas.flames(&root, 0, &|name, frame| {
        let hash =
            name.bytes().fold(7u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
        let colour = [235 + hash % 21, 120 + hash / 21 % 110, 60 + hash / 2310 % 40];
        let share = 100.0 * frame.share(&root, 0);
        (colour, format!("{} samples, {share:.1}%", frame.samples[0]))
    });
    canvas.finish()
}

/// Both profiles, so that frames which vanish show too. A frame is red where its share of the
/// samples grew and blue where it shrank.
pub fn differential(
    title: &str,
    before: &BTreeMap<String, u64>,
    after: &BTreeMap<String, u64>,
) -> String {
    let root = Frame::root([before, after]);
    // Against no samples at all, nothing can be said to have changed.
    let comparable = root.samples.iter().all(|samples| *samples > 0.0);
    let strongest = root.largest_change(&root).max(STRONG_CHANGE);
    let paint = |_: &str, frame: &Frame| {
        let (was, is) = (frame.share(&root, 0), frame.share(&root, 1));
        let strength = if comparable { ((is - was).abs() / strongest).sqrt() } else { 0.0 };
        let faded = 232 - (130.0 * strength) as u32;
        let strong = 232 + (23.0 * strength) as u32;
        let colour =
            if is > was { [strong, faded, faded] } else { [faded, (faded + 232) / 2, strong] };
        (colour, format!("{:.1}% before, {:.1}% after", 100.0 * was, 100.0 * is))
    };
    let mut canvas = Canvas::new(title);
    for (side, caption) in
        ["Before (blue: its share shrinks)", "After (red: its share grew)"].iter().enumerate()
    {
        canvas.caption(caption, 13);
        canvas.flames(&root, side, &paint);
    }
    canvas.finish()
}

#[derive(Default)]
struct Frame<'a> {
    /// In each profile, callees included.
    samples: [f64; 2],
    callees: BTreeMap<&'a str, Frame<'a>>,
}

impl<'a> Frame<'a> {
    fn root(profiles: impl IntoIterator<Item = &'a BTreeMap<String, u64>>) -> Self {
        let mut root = Self::default();
        for (side, stacks) in profiles.into_iter().enumerate() {
            for (stack, count) in stacks {
                let mut frame = &mut root;
                frame.samples[side] += *count as f64;
                for name in stack.split(';').take(DEEPEST) {
                    frame = frame.callees.entry(name).or_default();
                    frame.samples[side] += *count as f64;
                }
            }
        }
        root
    }

    fn share(&self, root: &Self, side: usize) -> f64 {
        self.samples[side] / root.samples[side].max(1.0)
    }

    fn largest_change(&self, root: &Self) -> f64 {
        let own = (self.share(root, 1) - self.share(root, 0)).abs();
        self.callees.values().map(|callee| callee.largest_change(root)).fold(own, f64::max)
    }
}

/// Gives a frame's colour and the figures of its tooltip.
type Paint<'a> = dyn Fn(&str, &Frame) -> ([u32; 3], String) + 'a;

struct Canvas {
    body: String,
    height: f64,
}

impl Canvas {
    fn new(title: &str) -> Self {
        let mut canvas = Self { body: format!("<title>{}</title>\n", escape(title)), height: 0.0 };
        canvas.caption(title, 16);
        canvas
    }

    fn caption(&mut self, text: &str, size: u8) {
        self.height += CAPTION_HEIGHT;
        let (y, text) = (self.height - 8.0, escape(text));
        self.body +=
            &format!("<text x=\"{PADDING}\" y=\"{y}\" font-size=\"{size}\">{text}</text>\n");
    }

    fn flames(&mut self, root: &Frame, side: usize, paint: &Paint) {
        if root.samples[side] == 0.0 {
            return self.caption("No samples.", 12);
        }
        let width_of = |frame: &Frame| frame.share(root, side) * (WIDTH - 2.0 * PADDING);
        let (mut visible, mut pending) = (Vec::new(), vec![("all", root, PADDING, 1.0)]);
        while let Some(placed @ (_, frame, mut x, level)) = pending.pop() {
            visible.push(placed);
            for (name, callee) in &frame.callees {
                if width_of(callee) >= NARROWEST {
                    pending.push((name, callee, x, level + 1.0));
                }
                x += width_of(callee);
            }
        }
        self.height += FRAME_HEIGHT * visible.iter().map(|placed| placed.3).fold(0.0, f64::max);
        for (name, frame, x, level) in visible {
            let ([red, green, blue], figures) = paint(name, frame);
            let (y, width) = (self.height - level * FRAME_HEIGHT, width_of(frame));
            self.body += &format!(
                "<g><title>{} ({figures})</title><rect x=\"{x:.1}\" y=\"{y}\" width=\"{width:.1}\" \
                 height=\"{FRAME_HEIGHT}\" fill=\"#{red:02x}{green:02x}{blue:02x}\" stroke=\"#fff\" \
                 stroke-width=\"0.5\"/>",
                escape(name)
            );
            if let Some(label) = label(name, width) {
                self.body +=
                    &format!("<text x=\"{:.1}\" y=\"{}\">{label}</text>", x + 3.0, y + 12.5);
            }
            self.body += "</g>\n";
        }
    }

    fn finish(self) -> String {
        let height = self.height + PADDING;
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
             viewBox=\"0 0 {WIDTH} {height}\" font-family=\"monospace\" font-size=\"12\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{}</svg>\n",
            self.body
        )
    }
}

/// As much of the name as fits.
fn label(name: &str, width: f64) -> Option<String> {
    match ((width - 5.0) / CHARACTER_WIDTH) as usize {
        room if name.chars().count() <= room => Some(escape(name)),
        ..4 => None,
        room => Some(escape(&name.chars().take(room - 2).collect::<String>()) + ".."),
    }
}

fn escape(text: &str) -> String {
    let not_in_xml =
        |character: char| character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}');
    text.replace(not_in_xml, "?").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
