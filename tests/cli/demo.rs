use crate::support::{Ran, Sandbox};

#[test]
fn the_demo_lands_an_epic_with_one_retry_on_a_machine_without_git_settings() {
    let sandbox = Sandbox::bare("demo");
    std::fs::remove_file(sandbox.dir.join("home/.gitconfig")).unwrap();

    sandbox.saga(&["demo", "."]).ok().says("a script").says("attempt 1 failed").says("real agent");

    let subjects = sandbox.subjects("main");
    assert_eq!(subjects.iter().filter(|subject| subject.starts_with("task(")).count(), 5);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    Ran::of(sandbox.command("sh").args(["report.sh", "sample.txt"])).ok().says("top: the 3");
}

#[test]
fn the_demo_leaves_a_folder_with_files_alone() {
    let sandbox = Sandbox::bare("mine");
    sandbox.write("check.sh", "mine");
    sandbox.saga(&["demo", "."]).exits(1).says("is not empty");
    assert_eq!(sandbox.read("check.sh"), "mine");
}
