//! How many claims a second a coordinator gives, and prints the table of `docs/fleet.md`.
//!
//! `.ci/postgres cargo bench --bench claims`; or name in `SAGA_TEST_DATABASE` a server of your own,
//! without TLS. Each worker has a connection, and calls the functions that saga calls.

use std::process::Command;
use std::time::{Duration, Instant};

use postgres::{Client, NoTls};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const TIME: Duration = Duration::from_secs(5);
const STORIES: usize = 2000;
/// As many as saga offers at once.
const OFFERED: usize = 64;

fn main() -> Result<()> {
    let Ok(url) = std::env::var("SAGA_TEST_DATABASE") else {
        println!("SAGA_TEST_DATABASE names no PostgreSQL server, so no claims are measured.");
        return Ok(());
    };
    make_tables(&url)?;
    let project = format!("bench{}", std::process::id());
    println!("| Workers | Claims a second | Median | 99th percentile |\n|--:|--:|--:|--:|");
    for workers in [4, 16, 64] {
        let clients = (0..workers).map(|_| Client::connect(&url, NoTls));
        let clients = clients.collect::<std::result::Result<Vec<_>, _>>()?;
        let (start, project) = (Instant::now(), project.as_str());
        let mut times = std::thread::scope(|scope| {
            let work = |(number, client)| {
                scope.spawn(move || claim_and_release(client, project, number, start))
            };
            let threads: Vec<_> = clients.into_iter().enumerate().map(work).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().map_err(|_| "a worker crashed")?)
                .collect::<Result<Vec<_>>>()
        })?
        .concat();
        let rate = times.len() as f64 / start.elapsed().as_secs_f64();
        times.sort();
        let (median, slow) = (times[times.len() / 2], times[times.len() * 99 / 100]);
        println!("| {workers} | {rate:.0} | {median:.1?} | {slow:.1?} |");
    }
    Client::connect(&url, NoTls)?
        .execute("DELETE FROM saga.leases WHERE project = $1", &[&project])?;
    Ok(())
}

/// All workers want the same stories in the same order, and move through the epic together.
fn claim_and_release(
    mut client: Client,
    project: &str,
    number: usize,
    start: Instant,
) -> Result<Vec<Duration>> {
    let acquire = client.prepare("SELECT saga.acquire($1, $2, 30, $3)")?;
    let release = client.prepare("SELECT saga.release($1, $2, $3)")?;
    let names: Vec<String> = (0..STORIES + OFFERED).map(|at| format!("lease.story-{at}")).collect();
    let mut times = Vec::new();
    while start.elapsed() < TIME {
        let (holder, since) = (format!("{number}-{}", times.len()), Instant::now());
        let offered = &names[start.elapsed().as_millis() as usize / 10 % STORIES..][..OFFERED];
        if let Some(row) = client.query_opt(&acquire, &[&project, &holder, &offered])? {
            times.push(since.elapsed());
            client.execute(&release, &[&project, &row.try_get::<_, &str>(0)?, &holder])?;
        }
    }
    Ok(times)
}

/// saga makes them when it first connects.
fn make_tables(url: &str) -> Result<()> {
    let dir = tempfile::tempdir()?;
    let script = r#"git init -q --bare remote; git clone -q remote clone 2>/dev/null; cd clone; "$0" init; "$0" status"#;
    let mut shell = Command::new("sh");
    shell.current_dir(&dir).env("SAGA_COORDINATOR", url).args([
        "-ec",
        script,
        env!("CARGO_BIN_EXE_saga"),
    ]);
    let ran = shell.output()?;
    if ran.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&ran.stderr).into()) }
}
