//! What a reader does with the window, the mouse and the network.

use crate::chromium::Browser;
use serde_json::{Value, json};

impl Browser {
    pub fn go_back(&self) {
        self.ask("back", json!({}));
    }

    pub fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.ask("goog/cdp/execute", json!({"cmd": command, "params": parameters}))
    }

    pub fn become_a_phone(&self) {
        let screen = json!({"width": 360, "height": 2400, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
    }

    /// Makes every request fail whose address matches one of these patterns.
    pub fn block(&self, patterns: &[&str]) {
        self.devtools("Network.enable", json!({}));
        self.devtools("Network.setBlockedURLs", json!({"urls": patterns}));
    }

    /// The middle of the first element that matches.
    pub fn place_of(&self, selector: &str) -> (f64, f64) {
        let area = self.evaluate(&format!(
            "document.querySelector({}).getBoundingClientRect().toJSON()",
            json!(selector)
        ));
        let middle = |start: &str, size: &str| {
            area[start].as_f64().unwrap() + area[size].as_f64().unwrap() / 2.0
        };
        (middle("x", "width"), middle("y", "height"))
    }

    /// `count` is 2 for the second half of a double click.
    pub fn click_at(&self, (x, y): (f64, f64), count: u32) {
        for kind in ["mousePressed", "mouseReleased"] {
            let event =
                json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": count});
            self.devtools("Input.dispatchMouseEvent", event);
        }
    }
}
