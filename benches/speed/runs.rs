//! The rows for `saga run`.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::measure::{Project, SAGA, run, side_by_side, time};
use crate::{Bench, Result, floor, memory_row, plan, row};

const WORK: &str = ": > $SAGA_STORY_ID-$SAGA_TASK_ID";
/// 48 tasks of 0.5 s on 4 workers.
pub const IDEAL: f64 = 6000.0;
/// Names a release build of the first release.
const FIRST_RELEASE: &str = "SAGA_BENCH_FIRST";

fn run_epic(project: &Project, program: &str, epic: &str, seconds: f64) -> Result<f64> {
    let agent = if seconds > 0.0 { format!("sleep {seconds}; {WORK}") } else { WORK.to_owned() };
    time(project.command(program, &["run", epic, "-j", "4", "--exec", &agent]))
}

fn sixteen_stories(bench: &Bench, program: &str, name: &str) -> Result<f64> {
    let project = Project::new(bench.scratch.join(name), |root| plan::write_run(root, 16, 3))?;
    run_epic(&project, program, "e", 0.5)
}

pub fn epic(bench: &mut Bench) -> Result<()> {
    let once = |round| sixteen_stories(bench, SAGA, &format!("run-{round}"));
    let times = side_by_side(5, once, |_| Ok(IDEAL))?;
    row("`run -j 4`, 16 stories of 3 tasks, 0.5 s each", "the ideal", times, 1.1);
    Ok(())
}

/// One thread spins for each core.
pub fn on_a_busy_host(bench: &mut Bench) -> Result<()> {
    let Ok(first) = std::env::var(FIRST_RELEASE) else {
        eprintln!("`busy` is left out, since {FIRST_RELEASE} names no program");
        return Ok(());
    };
    let (cores, is_over) = (std::thread::available_parallelism()?, AtomicBool::default());
    let excess = |program: &str, name: String| Ok(sixteen_stories(bench, program, &name)? - IDEAL);
    let (times, least) = std::thread::scope(|scope| {
        for _ in 0..cores.get() {
            scope.spawn(|| {
                while !is_over.load(Ordering::Relaxed) {
                    std::hint::spin_loop();
                }
            });
        }
        let ours = |round| excess(SAGA, format!("busy-{round}"));
        let times = side_by_side(3, ours, |round| excess(&first, format!("first-{round}")));
        let times = times.and_then(|times| Ok((times, floor::of_a_run(bench, "busy", 50)?)));
        is_over.store(true, Ordering::Relaxed);
        times
    })?;
    row("Its excess over the ideal on a busy host", "the first release, with no proof", times, 0.5);
    floor::row("Its floor", "the same", (least - IDEAL, times.1));
    Ok(())
}

pub fn write_files(root: &Path, count: usize) -> Result<()> {
    (0..count).try_for_each(|at| {
        let file = format!("src/{}/{}/{at}.txt", at / 1_000, at / 50);
        plan::write(&root.join(file), &format!("file {at}\n"))
    })
}

/// Each round is an epic. The first, which only warms up, makes the worktrees.
pub fn in_a_large_repository(bench: &mut Bench) -> Result<()> {
    const ROUNDS: usize = 3;
    let project = Project::new(bench.scratch.join("large"), |root| {
        write_files(root, 50_000)?;
        (0..=ROUNDS).try_for_each(|at| write_round(root, at, 16, 3))
    })?;
    let once = |round| run_epic(&project, SAGA, &format!("r{round}"), 0.5);
    let times = side_by_side(ROUNDS, once, |_| Ok(IDEAL))?;
    row("The same run in a repository of 50,000 files", "the ideal", times, 1.5);
    Ok(())
}

fn write_round(root: &Path, round: usize, stories: usize, tasks: usize) -> Result<()> {
    plan::write_epic(root, (&format!("r{round}"), &format!("r{round}-")), stories, tasks)
}

/// With agents that take no time.
pub fn as_plans_grow(bench: &mut Bench) -> Result<()> {
    let per_task = |stories: usize, tasks: usize, round: usize| {
        let root = bench.scratch.join(format!("growth-{stories}-{tasks}-{round}"));
        let project = Project::new(root, |root| plan::write_run(root, stories, tasks))?;
        Ok(run_epic(&project, SAGA, "e", 0.0)? / (stories * tasks) as f64)
    };
    let times = side_by_side(1, |round| per_task(300, 1, round), |round| per_task(30, 1, round))?;
    row("saga's time for a task, in an epic of 300 stories", "30 stories", times, 1.3);
    let times = side_by_side(3, |round| per_task(1, 100, round), |round| per_task(1, 10, round))?;
    row("The same in a story of 100 tasks", "10 tasks", times, 1.3);

    const ROUNDS: usize = 3;
    let after = |landed: usize| -> Result<Project> {
        let project = Project::new(bench.scratch.join(format!("landed-{landed}")), |root| {
            plan::write_run(root, landed, 1)?;
            (0..=ROUNDS).try_for_each(|round| write_round(root, round, 8, 3))
        })?;
        run_epic(&project, SAGA, "e", 0.0).map(|_| project)
    };
    let (many, few) = (after(1_000)?, after(100)?);
    let once = |project, round| Ok(run_epic(project, SAGA, &format!("r{round}"), 0.0)? / 24.0);
    let times = side_by_side(ROUNDS, |round| once(&many, round), |round| once(&few, round))?;
    row("The same after 1,000 landed stories", "100 stories", times, 1.3);
    let times = side_by_side(ROUNDS, |_| floor::of_a_task(&many), |_| floor::of_a_task(&few))?;
    floor::row("Its floor", "100 stories", times);
    Ok(())
}

/// A project with dependencies from its registry.
struct Kit {
    name: &'static str,
    files: &'static [(&'static str, &'static str)],
    lock: &'static str,
    setup: Option<&'static str>,
    test: &'static str,
}

const KITS: [Kit; 2] = [
    Kit {
        name: "Cargo",
        files: &[
            (".gitignore", "/target\n"),
            (
                "Cargo.toml",
                "[package]\nname = \"app\"\nedition = \"2021\"\n[workspace]\n[dependencies]\n\
                 clap = { version = \"4\", features = [\"derive\"] }\nregex = \"1\"\nserde_json = \"1\"\n",
            ),
            ("src/lib.rs", "#[test]\nfn parses() { regex::Regex::new(\"a+\").unwrap(); }\n"),
        ],
        lock: "cargo generate-lockfile",
        setup: None,
        test: "cargo test",
    },
    Kit {
        name: "npm",
        files: &[
            (".gitignore", "node_modules\n"),
            (
                "package.json",
                r#"{"devDependencies": {"eslint": "9", "jest": "30", "typescript": "5"}}"#,
            ),
            ("sum.test.js", "test('adds', () => expect(1 + 1).toBe(2));\n"),
        ],
        lock: "npm install --no-audit --no-fund && rm -r node_modules",
        setup: Some("npm ci --no-audit --no-fund"),
        test: "node_modules/.bin/jest",
    },
];

/// From the start of `saga run` to that of the agent: the worktree, its set-up and the first gate.
pub fn second_story(bench: &mut Bench) -> Result<()> {
    for Kit { name, files, lock, setup, test } in KITS {
        let project = Project::new(bench.scratch.join(name), |root| {
            files.iter().try_for_each(|(file, text)| plan::write(&root.join(file), text))?;
            run(Command::new("sh").args(["-c", lock]).current_dir(root))?;
            let worktree = setup.map_or(json!({}), |setup| json!({"setup": setup}));
            plan::write_json(root, "config.json", &json!({"worktree": worktree}))
        })?;
        let until_agent = |story: &str| -> Result<f64> {
            let (gate, mark) = (format!("{test} && test -f {story}"), bench.scratch.join("mark"));
            let agent = format!(": > '{}'; : > {story}", mark.display());
            let mut command = project.saga(&["do", story, "--verify", &gate, "--exec", &agent]);
            let started = SystemTime::now();
            // The user's own, for the toolchain and the registry.
            run(command.envs(std::env::vars_os()).env("XDG_CACHE_HOME", &bench.scratch))?;
            Ok(mark.metadata()?.modified()?.duration_since(started)?.as_secs_f64() * 1000.0)
        };
        let (first, second) = (until_agent("first")?, until_agent("second")?);
        let work = format!("The set-up and first gate of a second story, with {name}");
        row(&work, "the first story", (second, first), 0.2);
    }
    Ok(())
}

pub fn crowd(bench: &mut Bench) -> Result<()> {
    let project = Project::new(bench.scratch.join("crowd"), |root| plan::write_run(root, 64, 3))?;
    let agent = format!("sleep 2; {WORK}");
    let mut command = project.saga(&["run", "e", "-j", "32", "--exec", &agent]);
    let mut running = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let mut peak = 0.0_f64;
    while running.try_wait()?.is_none() {
        // A page that processes share counts once, which `rss` would count for each.
        let processes = run(Command::new("ps").args(["-A", "-ww", "-o", "pss=,args="]))?.output;
        let all = processes.lines().filter_map(|line| line.trim().split_once(' '));
        let own = all.filter(|(_, command)| command.starts_with(SAGA));
        let kibibytes: f64 = own.filter_map(|(size, _)| size.parse::<f64>().ok()).sum();
        peak = peak.max(kibibytes * 1024.0 / 1e6);
        std::thread::sleep(Duration::from_millis(100));
    }
    if !running.wait()?.success() {
        return Err("the run with 32 workers has failed".into());
    }
    memory_row("`run -j 32`, the peak of saga's processes together", peak, 150.0);
    Ok(())
}
