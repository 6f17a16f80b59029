//! How far made-up answers and args take a script.

use std::path::Path;

use rayon::prelude::*;
use wf_check::check::{DeadEnd, Level, Reach};
use wf_core::Script;

use crate::{checker, found, script};

#[test]
fn what_a_script_looks_for_steers_the_answers() {
    let of = "const of = properties => ({ schema: { type: 'object', required: Object.keys(properties), properties } }), text = { type: 'string' }; ";
    for (first, condition) in [
        ("agent('Ask.')", "r === ['o', 'k'].join('')"),
        ("agent('Ask.')", "/^VERDICT: (\\w+)$/m.exec(r)?.[1] === 'merge'"),
        ("agent('Ask.')", "r.includes('[') && r.includes('ready')"),
        ("agent('Ask.')", "r.length > 500"),
        ("agent('Ask.')", "r.match(/<list>([\\s\\S]*?)<\\/list>/)?.[1].split('|')[2] === 'last'"),
        ("agent('Ask.')", "(() => { try { return JSON.parse(r).plan.steps.some(step => step.risk > 7) } catch {} })()"),
        ("agent('Ask.', of({ kind: text }))", "({ bug: 1, chore: 0 })[r.kind]"),
        ("agent('Ask.', of({ kind: text }))", "new Set(['bug', 'leak']).has(r.kind.toLowerCase())"),
        ("agent('Ask.', of({ data: { type: 'object' } }))", "r.data.owner?.team === 'core'"),
        ("agent('Ask.', of({ lines: { type: 'integer' } }))", "r.lines > 40 * 40"),
        ("agent('Ask.', of({ files: { type: 'array', maxItems: 50, items: text } }))", "r.files.length >= 30"),
        ("agent('Ask.', of({ id: text }))", "(await agent(`Repeat ${r.id}`, of({ same: text })))?.same === r.id"),
    ] {
        let report = checker("", &[])
            .check(&script(&format!("{of}const r = await {first}\nif (r && {condition})\nawait agent('Hidden.')")))
            .unwrap();
        assert_eq!((report.reach.reached, found(&report)), (report.reach.call_sites, vec![]), "{condition}");
    }
}

#[test]
fn args_are_made_up_to_pass_the_scripts_guards() {
    for (guards, args) in [
        (
            "const text = typeof args === 'string' ? args : (args && args.join ? args.join(' ') : ''); if (!text) return",
            r#""stub-arg-text""#,
        ),
        (
            "if (!args.dir || /(^|\\/)\\.\\.(\\/|$)/.test(args.dir) || args.dir.startsWith('-')) throw new Error('unsafe')",
            r#"{"dir":"stub-arg-dir"}"#,
        ),
        (
            "const COURSES = { soup: 'a', cake: 'b' }; if (!COURSES[args.course]) throw new Error('unknown')",
            r#"{"course":"soup"}"#,
        ),
        ("if (!['low', 'high'].includes(args.effort)) return", r#"{"effort":"low"}"#),
    ] {
        let report = checker("", &[]).check(&script(&format!("{guards}\nreturn (await agent('Go.')).trim()"))).unwrap();
        assert_eq!((report.made_up_args.as_ref().unwrap().text(), report.findings.len()), (args, 1), "{guards}");
    }
}

#[test]
fn a_script_whose_calls_no_run_reaches_is_not_passed() {
    let guard = "if ([...args.key].reduce((sum, c) => sum + c.charCodeAt(0), 0) % 7919 !== 17) throw new Error('bad key')\nawait agent('Go.')";
    assert!(matches!(
        checker("", &[]).check(&script(guard)).unwrap().dead_end,
        Some(DeadEnd::NoCall { line: Some(2), .. })
    ));
}

/// The scripts have no error. `--nocapture` shows the figures in docs/check.md.
#[test]
#[ignore = "takes a minute unless optimized"]
fn most_calls_of_long_scripts_are_reached() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/check/long");
    let paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    let reach_of = |path: &std::path::PathBuf| {
        let report = checker("", &[]).check(&Script::read(path).unwrap()).unwrap();
        println!("{}: {:?}", path.display(), report.reach);
        assert_eq!(report.count(Level::Error), 0, "{}: {:?}", path.display(), report.findings);
        report.reach
    };
    let all: Vec<Reach> = paths.par_iter().map(reach_of).collect();
    let (reached, call_sites) = all.iter().fold((0, 0), |sum, it| (sum.0 + it.reached, sum.1 + it.call_sites));
    assert!(reached * 100 >= call_sites * 95, "{reached} of {call_sites}");
}
