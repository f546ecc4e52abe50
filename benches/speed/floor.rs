//! What the shell and git alone take for a run's work: in worktrees that are there already, with
//! git told which file has changed, and with no record that would outlast a crash.

use crate::measure::{Project, run, side_by_side, time};
use crate::runs::{IDEAL, write_files};
use crate::{Bench, Result};

/// Makes the worktrees unless they are there.
const WORKTREES: &str =
    "for lane in 1 2 3 4; do test -d $PWD-$lane || git worktree add -q --detach $PWD-$lane; done";
/// Takes a file's name and the agent's work. The commit is left in `$tip`.
const TASK: &str = r#"task() {
    sh -c "test -f $1" || sh -c "$2 : > $1"
    git add -- $1; sh -c "test -f $1"
    tip=$(git commit-tree -m task ${tip:+-p $tip} $(git write-tree))
}"#;

pub fn row(work: &str, against: &str, (floor, theirs): (f64, f64)) {
    println!("| {work} | {floor:.1} ms | {against}, {theirs:.1} ms | {:.2} | |", floor / theirs);
}

pub fn of_runs(bench: &mut Bench) -> Result<()> {
    for (files, name) in [(50, "50"), (50_000, "50,000")] {
        let took = of_a_run(bench, "floor", files)?;
        row(&format!("Its floor, with {name} files"), "the ideal", (took, IDEAL));
    }
    Ok(())
}

/// Four lanes of 12 tasks. Nothing lands.
pub fn of_a_run(bench: &Bench, name: &str, files: usize) -> Result<f64> {
    let root = bench.scratch.join(format!("{name}-of-{files}"));
    let project = Project::new(root, |root| write_files(root, files))?;
    run(&mut project.command("sh", &["-c", WORKTREES]))?;
    let lanes = format!(
        "set -e; {TASK}
        for lane in 1 2 3 4; do
            (cd $PWD-$lane; for n in $(seq 12); do task $$-$n 'sleep 0.5;'; done) &
        done; wait"
    );
    Ok(side_by_side(3, |_| time(project.command("sh", &["-c", &lanes])), |_| Ok(IDEAL))?.0)
}

/// Each third task lands: one checkout follows it for the gates, and one for the user.
pub fn of_a_task(project: &Project) -> Result<f64> {
    run(&mut project.command("sh", &["-c", WORKTREES]))?;
    let stories = format!(
        "set -e; {TASK}
        top=$PWD; cd $top-1; tip=$(git commit-tree -m start $(git write-tree))
        for story in $(seq 8); do
            base=$tip; for n in 1 2 3; do task $$-$story-$n; done
            for lane in 2 3; do git -C $top-$lane read-tree -m -u $base $tip; done
        done"
    );
    Ok(time(project.command("sh", &["-c", &stories]))? / 24.0)
}
