//! The manual says what the program does.

use std::fs;
use std::path::{Path, PathBuf};

use snapbox::{Assert, Data};

use crate::support::{Scene, copy_folder};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().unwrap() == "md").chain([Path::new(ROOT).join("README.md")]).collect()
}

/// Each `$ wfx …` of a page's `console` blocks, with the output shown under it.
fn examples(page: &str) -> Vec<(&str, &str)> {
    let blocks = page.split("```console").skip(1).map(|block| block.split("\n```").next().unwrap());
    blocks
        .flat_map(|block| block.split("\n$ ").skip(1))
        .map(|example| example.split_once('\n').unwrap_or((example, "")))
        .collect()
}

/// In the output, `[..]` stands for any text and `...` for any lines.
#[test]
fn every_example_prints_what_it_shows() {
    let mut checked = 0;
    for path in pages() {
        let (page, scene) = (fs::read_to_string(&path).unwrap(), Scene::empty());
        for folder in ["corpus/demo", "tests/fixtures"] {
            copy_folder(&Path::new(ROOT).join(folder), &scene.project().join(folder));
        }
        for (line, shown) in examples(&page) {
            let words = shlex::split(line).unwrap();
            let words: Vec<&str> = words.iter().map(String::as_str).collect();
            let (["wfx", args @ ..] | ["cargo", "run", "-q", "--", args @ ..]) = &words[..] else { panic!("{line}") };
            let output = scene.command(args).output().unwrap();
            let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            println!("{}: {line}", path.display());
            Assert::new().normalize_paths(false).eq(printed.trim_end(), shown.trim_end());
            checked += 1;
        }
    }
    assert!(checked >= 10, "only {checked} examples were found");
}

#[test]
fn every_link_leads_to_a_file() {
    for path in pages() {
        let page = fs::read_to_string(&path).unwrap();
        let prose = page.split('`').step_by(2).collect::<String>();
        for target in prose.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap()) {
            assert!(
                target.starts_with("https://") || path.with_file_name(target).exists(),
                "{}: {target}",
                path.display()
            );
        }
    }
}

/// `SNAPSHOTS=overwrite cargo test --test cli docs` writes the page anew.
#[test]
fn the_command_reference_is_the_help() {
    let scene = Scene::empty();
    let help = |args: &[&str]| {
        let text = String::from_utf8(scene.command(args).env_remove("COLUMNS").output().unwrap().stdout).unwrap();
        text.lines().map(|line| format!("{}\n", line.trim_end())).collect::<String>()
    };
    let overview = help(&["--help"]);
    let mut page = format!(
        "# Commands\n\nThis page is generated from `wfx --help` by a test. [JSON and exit status](json.md) has the fields \
         of each answer.\n\n```text\n{overview}```\n"
    );
    let listed = overview.split("Usage:").nth(1).unwrap().split("Options:").next().unwrap().lines();
    for name in listed.filter(|line| line.starts_with("  ")).map(|line| line.split_whitespace().next().unwrap()) {
        let (long, short) = (help(&[name, "--help"]), help(&[name, "-h"]));
        assert!(
            short.contains("Example") && short.contains(&format!("  wfx {name}")),
            "`wfx {name} -h` has no example"
        );
        let (about, usage) = (long.split("Usage:").next().unwrap(), short.split_once("Usage:").unwrap().1);
        page += &format!("\n## wfx {name}\n\n```text\n{about}Usage:{usage}```\n");
    }
    let written = Data::read_from(&Path::new(ROOT).join("docs/commands.md"), None).raw();
    Assert::new().action_env("SNAPSHOTS").normalize_paths(false).eq(page, written);
}

#[test]
fn the_json_page_names_every_field_of_every_answer() {
    let scene = Scene::after("trailing-space", "2.1.358", 2);
    let page = fs::read_to_string(Path::new(ROOT).join("docs/json.md")).unwrap();
    let shared = page.split("## Shared shapes").next().unwrap();
    let lines = "runs --cost, show, show --results, replay, plan, why-miss, diff, args --call, cost, cost --all, \
        check workflow.js, freeze, test, simulate, report -o page.html, hook --install, doctor, salvage";
    for args in lines.split(", ").map(|line| line.split(' ').collect::<Vec<_>>()) {
        let is_about_it = |section: &&str| section.lines().next().unwrap().split(' ').any(|word| word == args[0]);
        let section = page.split("\n### ").skip(1).find(is_about_it).unwrap();
        for field in scene.json(&args).as_object().unwrap().keys().map(|field| format!("`{field}`")) {
            assert!(section.contains(&field) || shared.contains(&field), "{args:?}: {field}");
        }
    }
}
