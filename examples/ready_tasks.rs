//! Prints the tasks of a story whose blockers are complete, with saga as a library.
//!
//! ```sh
//! cargo run --no-default-features --example ready_tasks -- PROJECT STORY
//! ```

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use saga::{Document, Story, StoryPaths, Task, TaskId, TaskStatus};

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = env::args().skip(1);
    let (project, story) = args.next().zip(args.next()).ok_or("usage: PROJECT STORY")?;
    let paths = StoryPaths::new(project, &story.parse()?);
    println!("{}", read::<Story>(&paths.story_json)?.title);

    let mut tasks = Vec::new();
    for entry in fs::read_dir(&paths.story_dir)? {
        let path = entry?.path();
        if path != paths.story_json && path.extension().is_some_and(|ending| ending == "json") {
            tasks.push(read::<Task>(&path)?);
        }
    }
    tasks.sort_by(|a, b| a.id.cmp(&b.id));

    let is_complete = |id: &TaskId| {
        tasks.iter().any(|task| task.id == *id && task.status == TaskStatus::Completed)
    };
    for task in &tasks {
        if task.status == TaskStatus::Pending && task.blocked_by.iter().all(is_complete) {
            println!("  {}: {}", task.id, task.subject);
        }
    }
    Ok(())
}

fn read<T: Document>(path: &Path) -> Result<T, String> {
    let named = |error: &dyn Error| format!("{}: {error}", path.display());
    let bytes = fs::read(path).map_err(|error| named(&error))?;
    T::from_bytes(&bytes).map_err(|error| named(&error))
}
