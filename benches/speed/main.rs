//! Measures saga against its speed targets, and prints the table of `docs/speed.md`.
//!
//! `cargo bench --bench speed`, or with `-- NAME...` only some of `PARTS`.

mod floor;
mod measure;
mod plan;
mod runs;

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::rc::Rc;
use std::time::{Duration, Instant};

use measure::{Project, megabytes, run, side_by_side, time};
use plan::RARE_WORD;
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Part = fn(&mut Bench) -> Result<()>;

const PARTS: [(&str, Part); 15] = [
    ("hook", hook),
    ("read", read),
    ("scale", scale),
    ("one", one_task),
    ("search", search),
    ("run", runs::epic),
    ("busy", runs::on_a_busy_host),
    ("large", runs::in_a_large_repository),
    ("floor", floor::of_runs),
    ("growth", runs::as_plans_grow),
    ("second", runs::second_story),
    ("crowd", runs::crowd),
    ("mcp", mcp),
    ("backlog", backlog),
    ("extremes", extremes),
];
const READS: [&[&str]; 3] = [&["status"], &["list"], &["ready", "--limit", "0"]];
const BACKLOG_VERSION: &str = "1.52.0";

struct Bench {
    scratch: PathBuf,
    plans: HashMap<usize, Rc<Project>>,
}

impl Bench {
    fn plan(&mut self, tasks: usize) -> Result<Rc<Project>> {
        if let Some(project) = self.plans.get(&tasks) {
            return Ok(project.clone());
        }
        let project = Project::new(self.scratch.join(tasks.to_string()), |root| {
            plan::write_saga(root, tasks)
        })?;
        Ok(self.plans.entry(tasks).or_insert(project.into()).clone())
    }
}

fn main() -> Result<()> {
    if let [_, first, program, args @ ..] = &std::env::args().collect::<Vec<_>>()[..]
        && first == measure::PEAK
    {
        println!("{}", run(std::process::Command::new(program).args(args))?.megabytes);
        return Ok(());
    }
    let asked: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    if let Some(unknown) = asked.iter().find(|name| !PARTS.iter().any(|(part, _)| part == name)) {
        return Err(format!("`{unknown}` is none of {:?}", PARTS.map(|(name, _)| name)).into());
    }
    let scratch = tempfile::tempdir()?;
    let mut bench = Bench { scratch: scratch.path().to_owned(), plans: HashMap::new() };
    println!("| Work | saga | Against | Ratio | Target |\n|---|--:|---|--:|---|");
    let is_asked =
        |(name, _): &&(&str, Part)| asked.is_empty() || asked.iter().any(|asked| asked == name);
    PARTS.iter().filter(is_asked).try_for_each(|(_, part)| part(&mut bench))
}

fn row(work: &str, against: &str, (ours, theirs): (f64, f64), target: f64) {
    let (ratio, digits) = (ours / theirs, if target < 0.2 { 3 } else { 2 });
    let verdict = if ratio <= target { "" } else { ", **missed**" };
    println!(
        "| {work} | {ours:.1} ms | {against}, {theirs:.1} ms | {ratio:.digits$} | {target}{verdict} |"
    );
}

fn memory_row(work: &str, megabytes: f64, target: f64) {
    let verdict = if megabytes < target { "" } else { ", **missed**" };
    println!("| {work} | {megabytes:.0} MB | | | under {target:.0} MB{verdict} |");
}

fn git_status(project: &Project) -> Result<f64> {
    time(project.command("git", &["status", "--porcelain"]))
}

fn hook(bench: &mut Bench) -> Result<()> {
    let project =
        Project::new(bench.scratch.join("hook"), |root| plan::write_run(root, 1_000, 10))?;
    let file = bench.scratch.join("event.json");
    let measure = |work: &str, dir: &Path, env: &[(&str, &str)]| {
        let ask_about = |command: &str| {
            let event = json!({"hook_event_name": "PreToolUse", "session_id": "bench", "cwd": dir, "tool_name": "Bash", "tool_input": {"command": command}});
            std::fs::write(&file, event.to_string())
        };
        let with_event = |mut command: std::process::Command| {
            command.stdin(std::fs::File::open(&file)?).current_dir(dir).envs(env.iter().copied());
            run(&mut command)
        };
        ask_about("git log | tee notes")?;
        let said = with_event(project.saga(&["hook"]))
            .map_or_else(|error| error.to_string(), |ran| ran.output);
        if !said.contains(" mode") {
            return Err(format!("the hook let a write pass: {said}").into());
        }
        ask_about("git log --oneline | grep -i fix | head -n 5")?;
        let hook = |_| Ok(with_event(project.saga(&["hook"]))?.milliseconds);
        let times = side_by_side(301, hook, |_| {
            Ok(with_event(project.command("/bin/true", &[]))?.milliseconds)
        })?;
        row(work, "`/bin/true`", times, 4.0);
        Ok(())
    };
    run(&mut project.saga(&["mode", "discussion"]))?;
    measure("`hook`, a shell command in a read-only mode", &project.0, &[])?;

    let agent = "env | grep ^SAGA_ > ~/draft; mv ~/draft ~/worker; sleep 60";
    let mut running = project
        .saga(&["run", "s0", "--agent", "context", "--exec", agent])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    let measured = (|| {
        while !bench.scratch.join("worker").exists() && running.try_wait()?.is_none() {
            std::thread::sleep(Duration::from_millis(100));
        }
        measure("The same while a run guards 10,000 gates", &project.0, &[])?;
        let env = std::fs::read_to_string(bench.scratch.join("worker"))?;
        let env: Vec<_> = env.lines().filter_map(|line| line.split_once('=')).collect();
        measure("The same for that run's agent", &project.0.join(".saga/worktrees/s0"), &env)
    })();
    running.kill().and_then(|()| running.wait())?;
    measured
}

fn read(bench: &mut Bench) -> Result<()> {
    let project = bench.plan(10_000)?;
    for args in READS {
        let times = side_by_side(31, |_| time(project.saga(args)), |_| git_status(&project))?;
        row(&format!("`{}`, 10,000 tasks", args.join(" ")), "`git status`", times, 0.8);
    }
    let first_read = |_| {
        std::fs::remove_dir_all(project.0.join(".saga/cache"))?;
        time(project.saga(&["status"]))
    };
    row(
        "`status` with no cache, 10,000 tasks",
        "`git status`",
        side_by_side(15, first_read, |_| git_status(&project))?,
        4.0,
    );
    Ok(())
}

fn scale(bench: &mut Bench) -> Result<()> {
    let (small, large, mut peak) = (bench.plan(10_000)?, bench.plan(100_000)?, 0.0_f64);
    for args in READS {
        peak = peak.max(megabytes(&large.saga(args))?);
        let times = side_by_side(15, |_| time(large.saga(args)), |_| time(small.saga(args)))?;
        row(&format!("`{}`, 100,000 tasks", args.join(" ")), "10,000 tasks", times, 11.0);
    }
    memory_row("The peak of these, the first read too", peak, 150.0);
    Ok(())
}

fn one_task(bench: &mut Bench) -> Result<()> {
    let (small, large) = (bench.plan(1_000)?, bench.plan(100_000)?);
    // The second chain of the last epic is untouched, so its first task is ready.
    let task = |tasks: usize| format!("story-{:04}-5/t0", tasks / 100 - 1);
    let once = |verb: &str, project: &Project, task: &str, round: usize| match verb {
        "edit" => time(project.saga(&[verb, task, "--subject", &format!("round {round}")])),
        "claim" => time(project.saga(&[verb, task]))
            .and_then(|took| time(project.saga(&["release", task])).map(|_| took)),
        _ => time(project.saga(&[verb, task])),
    };
    for verb in ["show", "edit", "claim"] {
        let times = side_by_side(
            41,
            |round| once(verb, &large, &task(100_000), round),
            |round| once(verb, &small, &task(1_000), round),
        )?;
        row(&format!("`{verb}` of one task, 100,000 tasks"), "1,000 tasks", times, 1.5);
    }
    Ok(())
}

fn search(bench: &mut Bench) -> Result<()> {
    let project = bench.plan(10_000)?;
    for (word, kind) in [(RARE_WORD, "100"), ("invoice", "nearly all")] {
        let grep =
            |_| time(project.command("grep", &["-rl", word, ".saga/epics", ".saga/stories"]));
        let times = side_by_side(21, |_| time(project.saga(&["search", word])), grep)?;
        row(&format!("`search` for a word in {kind} of 10,000 tasks"), "`grep -rl`", times, 0.6);
    }
    Ok(())
}

fn mcp(bench: &mut Bench) -> Result<()> {
    let project = bench.plan(10_000)?;
    let mut server = project.saga(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut input, output) = server.stdin.take().zip(server.stdout.take()).ok_or("no pipes")?;
    let mut answers = BufReader::new(output).lines();
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}});
    writeln!(
        input,
        "{}",
        json!({"jsonrpc": "2.0", "id": "hello", "method": "initialize", "params": hello})
    )?;
    answers.next().transpose()?;
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
    let call = |id| {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "ready", "arguments": {}}});
        let started = Instant::now();
        input.write_all(format!("{request}\n").as_bytes())?;
        let answer = answers.next().ok_or("the server has ended")??;
        let took = started.elapsed().as_secs_f64() * 1000.0;
        if answer.contains("story-") { Ok(took) } else { Err(answer.into()) }
    };
    let times = side_by_side(41, call, |_| time(project.saga(&["ready"])))?;
    row("A repeated `ready` through `mcp`, 10,000 tasks", "the command", times, 0.1);
    drop(input);
    Ok(server.wait().map(drop)?)
}

fn backlog(bench: &mut Bench) -> Result<()> {
    let (ours, prefix) = (bench.plan(10_000)?, bench.scratch.join("npm"));
    let package = format!("backlog.md@{BACKLOG_VERSION}");
    run(std::process::Command::new("npm")
        .args(["install", "--no-audit", "--no-fund", &package, "--prefix"])
        .arg(&prefix))?;
    let program = prefix.join("node_modules/.bin/backlog").to_string_lossy().into_owned();
    let theirs =
        Project::new(bench.scratch.join("backlog"), |root| plan::write_backlog(root, 10_000))?;
    let pairs: [(&[&str], &[&str]); 5] = [
        (&["ready", "--limit", "0"], &["task", "list", "--ready", "--plain"]),
        (&["list"], &["task", "list", "--plain"]),
        (&["show", "story-0099-5/t0"], &["task", "view", "9951", "--plain"]),
        (
            &["edit", "story-0099-5/t0", "--description"],
            &["task", "edit", "9951", "--plain", "--description"],
        ),
        (&["search", RARE_WORD], &["search", RARE_WORD, "--plain"]),
    ];
    for (saga, backlog) in pairs {
        let with_text = |mut command: std::process::Command, round: usize| {
            command.args((saga[0] == "edit").then(|| format!("round {round}")));
            time(command)
        };
        let times = side_by_side(
            3,
            |round| with_text(ours.saga(saga), round),
            |round| with_text(theirs.command(&program, backlog), round),
        )?;
        row(
            &format!("`{}`, 10,000 tasks", saga[0]),
            &format!("Backlog.md {BACKLOG_VERSION}"),
            times,
            0.02,
        );
    }
    Ok(())
}

fn extremes(bench: &mut Bench) -> Result<()> {
    let chain = Project::new(bench.scratch.join("chain"), |root| plan::write_chain(root, 100_000))?;
    let ready = run(&mut chain.saga(&["ready"]))?;
    if !ready.output.contains("chain/t99999") {
        return Err(ready.output.into());
    }
    let others = [&["check"][..], &["status"], &["show", "chain"], &["graph", "chain"], &["prime"]];
    let slowest = others.iter().try_fold(ready.milliseconds, |most, args| {
        time(chain.saga(args)).map(|took| most.max(took))
    })?;
    println!(
        "| A chain of 100,000 tasks, the slowest of six reading commands | {slowest:.0} ms | | | no overflow |"
    );

    let peak = |name: &str, bytes: u64| {
        let project = Project::new(bench.scratch.join(name), |root| plan::write_run(root, 1, 1))?;
        let agent = format!("yes 'a line of the log' | head -c {bytes}; : > s0-t0");
        megabytes(&project.saga(&["run", "e", "--exec", &agent]))
    };
    let quiet = peak("quiet", 0)?;
    memory_row(
        &format!("`run` with a log of 1 GB ({quiet:.0} MB with none)"),
        peak("loud", 1_000_000_000)?,
        quiet + 5.0,
    );
    Ok(())
}
