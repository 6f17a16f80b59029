//! The report in headless Chromium: `cargo test --test cli report_in_browser -- --ignored`.
//!
//! A second page holds the report in a frame and acts on it, so the report is as it was written, policy included.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::Scene;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --allow-file-access-from-files --enable-logging=stderr --dump-dom";

#[cfg(unix)]
fn is_root(scene: &Scene) -> bool {
    std::os::unix::fs::MetadataExt::uid(&scene.project().metadata().unwrap()) == 0
}

#[cfg(not(unix))]
fn is_root(_: &Scene) -> bool {
    false
}

/// What the body of a function returns when it is run on the report. Anything in the console fails the test.
fn in_browser(scene: &Scene, body: &str) -> Value {
    scene.json(&["report", "-o", "report.html"]);
    let driver = format!(
        "<!doctype html><meta charset=utf-8><script>
        function drive(frame) {{
          const page = frame.contentDocument, $ = selector => page.querySelector(selector)
          const press = key => page.activeElement.dispatchEvent(new KeyboardEvent('keydown', {{ key, bubbles: true }}))
          document.body.dataset.seen = [...new TextEncoder().encode(JSON.stringify((() => {{ {body} }})()))]
        }}
        </script><iframe width=1200 height=900 src=report.html onload=drive(this)></iframe>"
    );
    scene.write("driver.html", driver);
    let mut chromium = Command::new("chromium");
    chromium.args(FLAGS.split_whitespace()).args(is_root(scene).then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", scene.config_dir().join("browser").display()));
    let output = chromium.arg(scene.project().join("driver.html")).output().expect("chromium is on PATH");
    let [dom, log] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(!log.contains(":CONSOLE"), "{log}");
    let seen = dom.split_once("data-seen=\"").unwrap_or_else(|| panic!("{log}")).1.split('"').next().unwrap();
    serde_json::from_slice(&seen.split(',').map(|byte| byte.parse().unwrap()).collect::<Vec<u8>>()).unwrap()
}

#[test]
#[ignore = "needs chromium"]
fn a_click_opens_a_call_and_markup_stays_text() {
    let seen = in_browser(
        &Scene::after("markup-in-text", "2.1.358", 2),
        "const wasHidden = $('#panel').hidden
        for (const call of [...page.querySelectorAll('.call')].reverse()) call.click()
        return {
          wasHidden, isShown: $('#panel').checkVisibility(), title: page.title, label: $('#call-1-2 bdi').textContent,
          texts: [...page.querySelectorAll('#panel pre')].map(text => text.textContent),
          madeElements: page.querySelectorAll('img, svg, u, h1 i, pre b').length, scripts: page.scripts.length,
        }",
    );
    let expected = json!({
        "wasHidden": true,
        "isShown": true,
        "title": "<i>markup</i> · wfx report",
        "label": "</bdi><img src=x onerror=\"document.title=1\">",
        "texts": [
            "SECRET-PROMPT <script>document.title = 'ran'</script> </pre> <!-- SECRET-ARG <u>one</u>",
            "SECRET-RESULT </script><svg onload=\"document.title=2\">",
        ],
        "madeElements": 0,
        "scripts": 2,
    });
    assert_eq!(seen, expected);
}

#[test]
#[ignore = "needs chromium"]
fn keys_and_filters_reach_every_call_and_bars_are_to_scale() {
    let seen = in_browser(
        &Scene::after("timed-resume", "2.1.358", 3),
        "const width = call => $(`#call-${call} .fill`).getBoundingClientRect().width
        const shown = () => [...page.querySelectorAll('.call:not([hidden])')].map(call => call.id)
        const scale = Math.round(width('1-2') / width('1-3')), tabStops = page.querySelectorAll('.call[tabindex=\"0\"]').length
        $('#call-2-1').focus(); press('End'); press('ArrowUp')
        page.activeElement.click()
        const opened = [page.activeElement.id, $('#panel-title').textContent]
        press('Escape')
        const closed = [page.activeElement.id, $('#panel').hidden]
        $('.filters .unfinished').click()
        const unfinished = shown()
        $('.filters .unfinished').click()
        $('#find').value = 'TEXT 4 twice'; $('#find').dispatchEvent(new Event('input'))
        return { scale, tabStops, opened, closed, unfinished, found: shown() }",
    );
    let expected = json!({
        "scale": 2,
        "tabStops": 3,
        "opened": ["panel", "check:4"],
        "closed": ["call-2-11", true],
        "unfinished": ["call-1-4", "call-1-5", "call-1-6"],
        "found": ["call-3-11"],
    });
    assert_eq!(seen, expected);
}
