//! Launches that are told apart with files missing, held against the same recordings with every file there.

use std::fs;
use std::path::Path;

use wf_core::Run;
use wf_core::files::{RunLocation, Store};
use wf_record::Step;

use crate::support::corpus;

/// The last step of each recording whose run was resumed.
fn resumed_runs() -> Vec<(Step, Run)> {
    let steps = corpus().steps().unwrap();
    let is_last = |step: &Step| !step.folder.with_file_name(format!("step{}", step.observed.step + 1)).exists();
    let last = steps.into_iter().filter(|step| is_last(step) && step.run_folder().join("journal.jsonl").is_file());
    let open = |step: Step| {
        let run = Run::open(RunLocation::at(&step.run_folder()).unwrap(), &Store::new(&step.folder, step.project()));
        (step, run.unwrap())
    };
    let is_plain = |run: &Run| run.salvage.is_none() && run.location.session_dirs().count() == 1;
    last.map(open).filter(|(_, run)| run.launches.len() > 1 && is_plain(run)).collect()
}

/// The row at which each launch begins, of those that wrote any, but for the first.
fn boundaries(run: &Run) -> Vec<usize> {
    let wrote = run.launches.iter().filter(|launch| !run.attempts(launch).is_empty());
    wrote.skip(1).map(|launch| launch.rows.start).collect()
}

fn link_all<'a>(files: impl Iterator<Item = &'a Path>, from: &Path, to: &Path) {
    for file in files.filter(|file| file.is_file()) {
        let link = to.join(file.strip_prefix(from).unwrap());
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        fs::hard_link(file, link).unwrap();
    }
}

#[test]
fn with_only_the_run_folder_no_boundary_is_invented() {
    let (mut wrong, mut found, mut all) = (Vec::new(), 0, 0);
    for (step, whole) in resumed_runs() {
        let copy = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let files = wf_core::files::entries_of(&whole.location.folder);
        link_all(files.iter().map(|file| &**file), &whole.location.folder, copy.path());
        let bare = Run::open(RunLocation::at(copy.path()).unwrap(), &Store::default()).unwrap();
        let (real, guessed) = (boundaries(&whole), boundaries(&bare));
        if !guessed.iter().all(|row| real.contains(row)) && bare.launches.iter().all(|launch| launch.rows_are_known) {
            wrong.push(format!("{} {}: {guessed:?}, not {real:?}", step.case, step.release));
        }
        if guessed.len() > real.len() {
            wrong.push(format!("{} {}: too many in {guessed:?}, against {real:?}", step.case, step.release));
        }
        found += guessed.iter().filter(|row| real.contains(row)).count();
        all += real.len();
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    println!("found {found} of {all}");
    assert!(2 * found > all, "found {found} of {all}");
}

#[test]
fn with_no_transcripts_a_launch_has_its_own_rows_or_says_that_it_may_not() {
    let (mut wrong, mut known, mut all) = (Vec::new(), 0, 0);
    for (step, whole) in resumed_runs() {
        for keeps_record in [true, false] {
            let copy = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
            let conversation = whole.location.conversation().unwrap();
            let record = keeps_record.then_some(&*whole.location.record);
            let from = step.folder.canonicalize().unwrap();
            link_all([&*whole.location.journal, &*conversation].into_iter().chain(record), &from, copy.path());
            let store = Store::new(copy.path(), step.project());
            let bare = Run::open(store.locate(whole.id(), None).unwrap(), &store).unwrap();
            for (real, guessed) in whole.launches.iter().zip(&bare.launches) {
                let count = |run: &Run, launch| run.attempts(launch).iter().filter(|it| it.result().is_some()).count();
                if guessed.rows_are_known && count(&whole, real) != count(&bare, guessed) {
                    wrong.push(format!("{} {} launch {} record {keeps_record}", step.case, step.release, real.number));
                }
                known += usize::from(guessed.rows_are_known);
                all += 1;
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    println!("knew {known} of {all}");
    assert!(4 * known > all, "knew {known} of {all}");
}
