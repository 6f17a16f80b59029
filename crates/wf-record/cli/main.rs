//! `cargo record`: records released Claude Code clients against a mock API, and holds wfx to what they did.

use std::collections::BTreeSet;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use wf_record::{Case, Checker, Corpus, Fuzzer, Recorder, Release, Reuser, Section, Status, Step, Tally, Trial};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Record released Claude Code clients against a mock API, and hold wfx to what they did.
#[derive(Parser)]
#[command(name = "cargo record", bin_name = "cargo record")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The wfx to check
    #[arg(long, global = true, default_value = "target/debug/wfx")]
    wfx: PathBuf,
    /// The folder of recordings
    #[arg(long, global = true, default_value = "target/recordings")]
    out: PathBuf,
    /// Check only these sections: replay, plan, cause, diff, cost, salvage
    #[arg(long, global = true, value_delimiter = ',', value_name = "SECTIONS")]
    only: Vec<Section>,
    /// Record, and check nothing
    #[arg(long, global = true, conflicts_with = "only")]
    no_check: bool,
    /// Where fetched clients are kept [default: ~/.cache/wfx-clients]
    #[arg(long, global = true)]
    clients: Option<PathBuf>,
    /// Keep the transcript rows that hold only the client's boilerplate
    #[arg(long, global = true)]
    keep_all: bool,
    /// Seconds that one launch may take
    #[arg(long, global = true, default_value_t = 60)]
    time_limit: u64,
}

#[derive(Subcommand)]
enum Command {
    /// Record cases on some releases, and report where wfx disagrees
    Cases {
        /// Such as 2.1.358, or several joined by commas
        #[arg(value_delimiter = ',', num_args = 1, required = true, action = clap::ArgAction::Set)]
        releases: Vec<Release>,
        /// Case files [default: all of corpus/cases]
        files: Vec<PathBuf>,
        /// Add the recordings to corpus/recordings
        #[arg(long)]
        add: bool,
    },
    /// Record random histories, and report where wfx disagrees
    Fuzz {
        #[command(flatten)]
        generator: Generator,
        /// The first seed
        #[arg(long, default_value_t = 0)]
        seed: u64,
        /// Stop after this many resumes
        #[arg(long, default_value_t = 100)]
        resumes: usize,
    },
    /// Change a project between launches, and judge each result that wfx has served
    Reuse {
        /// Such as 2.1.358, or several joined by commas
        #[arg(long, value_delimiter = ',', default_value = "2.1.358")]
        releases: Vec<Release>,
        /// Resume with this plugin loaded, instead of after a salvage
        #[arg(long, value_name = "FOLDER")]
        plugin: Option<PathBuf>,
        /// The first seed
        #[arg(long, default_value_t = 0)]
        seed: u64,
        /// Stop after this many resumes
        #[arg(long, default_value_t = 100)]
        resumes: usize,
        /// Keep every launch, and list the results that could have been served and were not
        #[arg(long)]
        keep: bool,
    },
    /// Shrink a seed on which wfx disagrees, and write it as a case file
    Shrink {
        seed: u64,
        file: PathBuf,
        #[command(flatten)]
        generator: Generator,
        /// The most cases to record on the way
        #[arg(long, default_value_t = 60)]
        tries: usize,
    },
    /// Check the recordings that are already in the folder
    Check {
        /// Only these cases
        names: Vec<String>,
        /// Run the client again where a prediction failed, to see whether it is repeatable there
        #[arg(long)]
        repeat: bool,
    },
}

#[derive(Args)]
struct Generator {
    /// The releases to spread the seeds over
    #[arg(long, value_delimiter = ',', default_value = "2.1.156,2.1.207,2.1.296,2.1.328,2.1.358")]
    releases: Vec<Release>,
    /// Salvage the run before some resumes
    #[arg(long)]
    salvage: bool,
}

struct Bench {
    recorder: Recorder,
    checker: Checker,
    sections: Vec<Section>,
    out: PathBuf,
}

fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

fn run(cli: Cli) -> Result<bool> {
    let wfx = path::absolute(&cli.wfx)?;
    if !cli.no_check && !wfx.is_file() {
        return Err(format!("there is no {}: run `cargo build` first", cli.wfx.display()).into());
    }
    let bench = Bench {
        checker: Checker::new(&wfx),
        recorder: Recorder {
            clients: path::absolute(cli.clients.unwrap_or(Recorder::default().clients))?,
            keep_all: cli.keep_all,
            time_limit: Duration::from_secs(cli.time_limit),
            wfx: Some(wfx),
        },
        sections: if cli.only.is_empty() { Section::ALL.into() } else { cli.only },
        out: path::absolute(cli.out)?,
    };
    let (steps, repeat) = match cli.command {
        Command::Cases { releases, files, add } => (bench.cases(&releases, files, add)?, true),
        Command::Fuzz { generator, seed, resumes } => (bench.fuzz(&generator.fuzzer(), seed, resumes)?, true),
        Command::Shrink { seed, file, generator, tries } => {
            return bench.shrink(&generator.fuzzer(), seed, tries, &file);
        }
        Command::Reuse { releases, plugin, seed, resumes, keep } => {
            let reuser = plugin.map(path::absolute).transpose()?.map_or(Reuser::Salvage, Reuser::Plugin);
            let trial = Trial { recorder: &bench.recorder, reuser, out: &bench.out, keep };
            return judge_reuse(&trial, &releases, seed, resumes);
        }
        Command::Check { names, repeat } => {
            let mut steps = Step::all_under(&bench.out)?;
            steps.retain(|step| names.is_empty() || names.contains(&step.case));
            (steps, repeat)
        }
    };
    if cli.no_check {
        return Ok(true);
    }
    let report = match repeat {
        true => bench.checker.check_with_repeats(&steps, &bench.sections, &bench.recorder)?,
        false => bench.checker.check(&steps, &bench.sections)?,
    };
    let clients: BTreeSet<_> = steps.iter().map(|step| step.observed.client).collect();
    println!(
        "{report}\n{} launches, {} of them resumes, on {} release(s)",
        steps.len(),
        resumes(&steps),
        clients.len()
    );
    Ok(report.passed())
}

impl Generator {
    fn fuzzer(self) -> Fuzzer {
        Fuzzer { releases: self.releases, salvages: self.salvage }
    }
}

impl Bench {
    fn cases(&self, releases: &[Release], files: Vec<PathBuf>, add: bool) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for file in if files.is_empty() { Corpus::case_files()? } else { files } {
            let (name, case) = (file.file_stem().unwrap_or_default().to_string_lossy(), Case::read(&file)?);
            for &release in releases {
                steps.extend(self.record(&name, &case, release)?);
                if add {
                    Corpus::add(&self.out.join(&*name).join(release.to_string()))?;
                }
            }
        }
        Ok(steps)
    }

    fn fuzz(&self, fuzzer: &Fuzzer, mut seed: u64, wanted: usize) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        while resumes(&steps) < wanted {
            let recorded = self.record(&format!("seed-{seed}"), &fuzzer.case(seed), fuzzer.release(seed))?;
            if let Some(step) = recorded.first().filter(|step| step.observed.status == Status::Refused) {
                return Err(format!("the client refused {step}: {}", step.observed.error).into());
            }
            steps.extend(recorded);
            seed += 1;
        }
        Ok(steps)
    }

    fn shrink(&self, fuzzer: &Fuzzer, seed: u64, tries: usize, file: &Path) -> Result<bool> {
        let Some(case) = fuzzer.shrink(seed, &self.sections, tries, &self.recorder, &self.checker)? else {
            println!("wfx agreed with the client on seed {seed} this time");
            return Ok(true);
        };
        case.write(file)?;
        println!("Wrote {}, on which wfx disagrees with {}", file.display(), fuzzer.release(seed));
        Ok(false)
    }

    /// Prints a line a launch, with a character a call: `.` cached, `s` served by a plugin, `L` live, `X` failed, `?` unfinished.
    fn record(&self, name: &str, case: &Case, release: Release) -> Result<Vec<Step>> {
        let steps = self.recorder.record(name, case, release, &self.out)?;
        for step @ Step { observed, .. } in &steps {
            let calls = observed.calls.iter().map(|call| match call.state.as_str() {
                _ if call.cached => '.',
                _ if call.served_by_plugin => 's',
                "done" => 'L',
                "error" => 'X',
                _ => '?',
            });
            let error = observed.error.as_str().and_then(|error| error.lines().next()).unwrap_or_default();
            println!("{step}: {:?} {} {error:.120}", observed.status, calls.collect::<String>());
        }
        Ok(steps)
    }
}

fn judge_reuse(trial: &Trial, releases: &[Release], first_seed: u64, resumes: usize) -> Result<bool> {
    let mut total = Tally::default();
    for seed in first_seed.. {
        if total.resumes >= resumes {
            break;
        }
        let release = releases[seed as usize % releases.len()];
        let tally = trial.run(seed, release)?;
        println!("seed-{seed}/{release}: {} resumes, {} so far", tally.resumes, total.resumes + tally.resumes);
        for line in tally.faults.iter().chain(if trial.keep { &tally.missed[..] } else { &[] }) {
            println!("  {line}");
        }
        total.add(tally);
    }
    println!("\n{total}");
    Ok(total.faults.is_empty())
}

fn resumes(steps: &[Step]) -> usize {
    steps.iter().filter(|step| step.observed.resumed.is_some() && step.observed.status != Status::Refused).count()
}
