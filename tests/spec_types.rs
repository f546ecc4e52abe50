//! The data model's promises, checked through the public API as a dependent crate sees it.

use std::fmt::Debug;
use std::path::Path;

use saga::{
    ClaudeCodeTask, Document, Epic, EpicChild, EpicId, EpicPaths, SagaPaths, Session,
    SessionStatus, Story, StoryId, StoryPaths, Task, TaskId, TaskStatus, TaskUpdate, WorktreePaths,
    from_claude_task, to_claude_task,
};
use serde_json::{Value, json};

const STATUSES: [(&str, TaskStatus); 3] = [
    ("pending", TaskStatus::Pending),
    ("in_progress", TaskStatus::InProgress),
    ("completed", TaskStatus::Completed),
];

fn task() -> Value {
    json!({"id": "form", "subject": "S", "description": "D", "status": "pending", "blockedBy": []})
}

fn full_task() -> Value {
    let more = json!({
        "activeForm": "A", "blockedBy": ["t1"], "guidance": "G", "doneWhen": "W", "verify": "true",
    });
    with(task(), more)
}

fn story() -> Value {
    json!({"id": "auth", "title": "T", "description": "D"})
}

fn epic() -> Value {
    json!({"id": "v1", "title": "T", "description": "D", "children": []})
}

fn claude_task() -> Value {
    with(task(), json!({"blocks": []}))
}

fn session() -> Value {
    json!({
        "name": "saga-story-auth-1", "epicSlug": "v1", "storySlug": "auth", "status": "running",
        "outputFile": "out.log", "outputAvailable": true, "startTime": "2025-03-01T09:30:00Z",
    })
}

fn with(mut object: Value, more: Value) -> Value {
    for (key, value) in more.as_object().unwrap() {
        object[key] = value.clone();
    }
    object
}

fn story_id(id: &str) -> StoryId {
    StoryId::new(id).unwrap()
}

fn epic_id(id: &str) -> EpicId {
    EpicId::new(id).unwrap()
}

fn task_id(id: &str) -> TaskId {
    TaskId::new(id).unwrap()
}

fn written(document: &impl Document) -> Value {
    serde_json::from_str(&document.to_json().unwrap()).unwrap()
}

/// Parses a value, and checks that writing it again neither adds nor loses anything.
#[track_caller]
fn accepted<T: Document>(value: Value) -> T {
    let document = T::from_json(&value.to_string()).unwrap();
    assert_eq!(written(&document), value);
    document
}

#[track_caller]
fn assert_rejected<T: Document + Debug>(value: Value, naming: &str) {
    let error = T::from_json(&value.to_string()).unwrap_err();
    assert!(error.message().contains(naming), "{value}: {error}");
}

#[track_caller]
fn assert_required<T: Document + Debug>(value: Value, keys: &[&str]) {
    for key in keys {
        let mut value = value.clone();
        value.as_object_mut().unwrap().remove(*key).unwrap();
        assert_rejected::<T>(value, &format!("`{key}` is missing"));
    }
}

#[test]
fn a_task_needs_only_its_required_fields() {
    assert_eq!(accepted::<Task>(task()), Task::new(task_id("form"), "S", "D", TaskStatus::Pending));
}

#[test]
fn a_task_takes_every_optional_field() {
    let built = Task::new(task_id("form"), "S", "D", TaskStatus::Pending)
        .with_active_form("A")
        .with_blocked_by([task_id("t1")])
        .with_guidance("G")
        .with_done_when("W")
        .with_verify("true");
    assert_eq!(accepted::<Task>(full_task()), built);
}

#[test]
fn a_task_without_a_required_field_is_rejected() {
    assert_required::<Task>(task(), &["id", "subject", "description", "status", "blockedBy"]);
}

#[test]
fn null_is_no_value_for_an_optional_field() {
    assert_rejected::<Task>(with(task(), json!({"guidance": null})), "`guidance`");
}

#[test]
fn title_and_blocks_are_no_fields_of_a_task_but_survive_as_unknown_keys() {
    let task: Task = accepted(with(task(), json!({"title": "T", "blocks": ["t2"]})));
    assert_eq!(json!(task.extra), json!({"title": "T", "blocks": ["t2"]}));
}

#[test]
fn a_status_is_pending_in_progress_or_completed() {
    for (word, status) in STATUSES {
        assert_eq!(accepted::<Task>(with(task(), json!({"status": word}))).status, status);
        assert_eq!(word.parse::<TaskStatus>().unwrap(), status);
        assert_eq!(status.to_string(), word);
    }
}

#[test]
fn any_other_status_is_rejected() {
    for word in ["", "done", "ready", "blocked", "Pending", "in-progress"] {
        assert!(word.parse::<TaskStatus>().is_err(), "{word}");
        assert_rejected::<Task>(with(task(), json!({"status": word})), "`status`");
        assert_rejected::<ClaudeCodeTask>(with(claude_task(), json!({"status": word})), "`status`");
    }
}

#[test]
fn a_story_id_is_lower_case_letters_digits_and_hyphens() {
    for id in ["auth", "add-login-2", "7"] {
        assert_eq!(story_id(id), id);
        assert_eq!(accepted::<Story>(with(story(), json!({"id": id}))).id, id);
    }
}

#[test]
fn a_story_id_with_any_other_character_is_rejected_with_the_rule() {
    for id in ["", "Auth", "log in", "log_in", "a.b", "a/b", "a!", "café", "auth\n"] {
        let error = StoryId::new(id).unwrap_err();
        assert!(error.hint().is_some_and(|hint| hint.contains("lower-case")), "{error:?}");
        assert!(id.parse::<StoryId>().is_err(), "{id:?}");
        assert_rejected::<Story>(with(story(), json!({"id": id})), "`id`");
    }
}

#[test]
fn a_story_needs_an_id_a_title_and_a_description() {
    assert_eq!(accepted::<Story>(story()), Story::new(story_id("auth"), "T", "D"));
    assert_required::<Story>(story(), &["id", "title", "description"]);
}

#[test]
fn a_story_takes_every_optional_field() {
    let more = json!({
        "epic": "v1", "guidance": "G", "doneWhen": "W", "avoid": "A", "branch": "story/auth",
        "pr": "https://example.com/pull/1", "worktree": ".saga/worktrees/auth",
    });
    let built = Story::new(story_id("auth"), "T", "D")
        .with_epic(epic_id("v1"))
        .with_guidance("G")
        .with_done_when("W")
        .with_avoid("A")
        .with_branch("story/auth")
        .with_pr("https://example.com/pull/1")
        .with_worktree(".saga/worktrees/auth");
    assert_eq!(accepted::<Story>(with(story(), more)), built);
}

#[test]
fn a_story_or_an_epic_with_a_status_is_rejected() {
    assert_rejected::<Story>(with(story(), json!({"status": "pending"})), "unknown key `status`");
    assert_rejected::<Epic>(with(epic(), json!({"status": "pending"})), "unknown key `status`");
}

#[test]
fn the_fields_of_the_markdown_format_are_rejected() {
    for key in ["tasks", "slug", "path", "frontmatter", "content"] {
        assert_rejected::<Story>(with(story(), json!({key: ""})), &format!("unknown key `{key}`"));
    }
    for key in ["slug", "path", "content", "storyCounts", "stories", "archived"] {
        assert_rejected::<Epic>(with(epic(), json!({key: ""})), &format!("unknown key `{key}`"));
    }
}

#[test]
fn an_epic_needs_a_list_of_children_which_may_be_empty() {
    assert_eq!(accepted::<Epic>(epic()), Epic::new(epic_id("v1"), "T", "D"));
    assert_required::<Epic>(epic(), &["id", "title", "description", "children"]);
}

#[test]
fn an_epic_keeps_its_children_in_order_with_their_blockers() {
    let children = json!([{"id": "pay", "blockedBy": ["auth"]}, {"id": "auth", "blockedBy": []}]);
    let built = Epic::new(epic_id("v1"), "T", "D").with_children([
        EpicChild::new(story_id("pay")).with_blocked_by([story_id("auth")]),
        EpicChild::new(story_id("auth")),
    ]);
    assert_eq!(accepted::<Epic>(with(epic(), json!({"children": children}))), built);
}

#[test]
fn each_child_of_an_epic_needs_an_id_and_blockers() {
    let first = json!({"id": "auth", "blockedBy": []});
    assert_required::<EpicChild>(first.clone(), &["id", "blockedBy"]);
    for (second, key) in [(json!({"id": "pay"}), "`blockedBy`"), (json!({"blockedBy": []}), "`id`")]
    {
        assert_rejected::<Epic>(with(epic(), json!({"children": [first, second]})), key);
    }
}

#[test]
fn a_claude_code_task_may_omit_active_form_owner_and_metadata() {
    let built = ClaudeCodeTask::new("form", "S", "D", TaskStatus::Pending);
    assert_eq!(accepted::<ClaudeCodeTask>(claude_task()), built);
}

#[test]
fn a_claude_code_task_takes_every_optional_field_and_any_metadata() {
    let metadata = json!({"count": 1, "nested": {"list": [true, null]}});
    let more = json!({
        "activeForm": "A", "owner": "worker", "blocks": ["3"], "blockedBy": ["1"],
        "metadata": metadata,
    });
    let built = ClaudeCodeTask::new("form", "S", "D", TaskStatus::Pending)
        .with_active_form("A")
        .with_owner("worker")
        .with_blocks(["3".to_owned()])
        .with_blocked_by(["1".to_owned()])
        .with_metadata(serde_json::from_value(metadata).unwrap());
    assert_eq!(accepted::<ClaudeCodeTask>(with(claude_task(), more)), built);
}

#[test]
fn a_claude_code_task_without_a_required_field_is_rejected() {
    let keys = ["id", "subject", "description", "status", "blocks", "blockedBy"];
    assert_required::<ClaudeCodeTask>(claude_task(), &keys);
}

#[test]
fn conversion_maps_the_fields_with_guidance_and_done_when_in_metadata() {
    let expected = json!({
        "id": "form", "subject": "S", "description": "D", "activeForm": "A", "status": "pending",
        "blocks": [], "blockedBy": ["t1"], "metadata": {"guidance": "G", "doneWhen": "W"},
    });
    assert_eq!(written(&to_claude_task(&accepted(full_task()))), expected);
}

#[test]
fn conversion_leaves_out_what_the_task_lacks() {
    assert_eq!(written(&to_claude_task(&accepted(task()))), claude_task());
    for only in [json!({"guidance": "G"}), json!({"doneWhen": "W"})] {
        let converted = to_claude_task(&accepted(with(task(), only.clone())));
        assert_eq!(json!(converted.metadata), only);
    }
}

#[test]
fn conversion_leaves_blocks_empty() {
    let task: Task = accepted(with(full_task(), json!({"blocks": ["t2"]})));
    assert!(to_claude_task(&task).blocks.is_empty());
}

#[test]
fn only_the_status_is_synced_back_with_or_without_metadata() {
    let bare = with(claude_task(), json!({"status": "completed"}));
    let more = json!({"owner": "worker", "metadata": {"guidance": "G", "status": "pending"}});
    for native in [bare.clone(), with(bare, more)] {
        assert_eq!(json!(from_claude_task(&accepted(native))), json!({"status": "completed"}));
    }
}

#[test]
fn every_status_survives_the_trip_to_claude_code_and_back() {
    for (_, status) in STATUSES {
        let task = Task::new(task_id("form"), "S", "D", status);
        assert_eq!(from_claude_task(&to_claude_task(&task)), TaskUpdate::new(status));
    }
}

#[test]
fn a_project_has_stories_beside_epics_worktrees_and_archive() {
    let paths = SagaPaths::new("/project");
    assert_eq!(paths.root, Path::new("/project"));
    assert_eq!(paths.saga, Path::new("/project/.saga"));
    assert_eq!(paths.stories, Path::new("/project/.saga/stories"));
    assert_eq!(paths.epics, Path::new("/project/.saga/epics"));
    assert_eq!(paths.worktrees, Path::new("/project/.saga/worktrees"));
    assert_eq!(paths.archive, Path::new("/project/.saga/archive"));
}

#[test]
fn an_epic_is_a_single_file() {
    let paths = EpicPaths::new("/project", &epic_id("v1"));
    assert_eq!(paths.epic_id, "v1");
    assert_eq!(paths.epic_json, Path::new("/project/.saga/epics/v1.json"));
}

#[test]
fn a_story_is_a_folder_directly_under_stories() {
    let paths = StoryPaths::new("/project", &story_id("auth"));
    assert_eq!(paths.story_id, "auth");
    assert_eq!(paths.story_dir, Path::new("/project/.saga/stories/auth"));
    assert_eq!(paths.story_json, Path::new("/project/.saga/stories/auth/story.json"));
    assert_eq!(paths.journal_md, Path::new("/project/.saga/stories/auth/journal.md"));
    let task_json = paths.task_json(&task_id("v1.2"));
    assert_eq!(task_json, Path::new("/project/.saga/stories/auth/v1.2.json"));
}

#[test]
fn a_worktree_is_named_after_its_story() {
    let paths = WorktreePaths::new("/project", &story_id("auth"));
    assert_eq!(paths.story_id, "auth");
    assert_eq!(paths.worktree_dir, Path::new("/project/.saga/worktrees/auth"));
}

#[test]
fn trailing_slashes_in_the_root_change_no_path() {
    // Compared as text, because equality of paths ignores such slashes.
    let all = |root: &str| {
        let (epic, story) = (epic_id("v1"), story_id("auth"));
        let project = (SagaPaths::new(root), EpicPaths::new(root, &epic));
        format!("{:?}", (project, StoryPaths::new(root, &story), WorktreePaths::new(root, &story)))
    };
    assert_eq!(all("/project/"), all("/project"));
    assert_eq!(all("/project///"), all("/project"));
    assert_eq!(all("project/"), all("project"));
    assert_eq!(SagaPaths::new("/").saga.as_os_str(), "/.saga");
}

#[test]
fn a_session_needs_no_end_time_and_no_preview() {
    let start: jiff::Timestamp = "2025-03-01T09:30:00Z".parse().unwrap();
    let status = SessionStatus::Running;
    let built = Session::new("saga-story-auth-1", "v1", "auth", status, "out.log", true, start);
    assert_eq!(accepted::<Session>(session()), built);

    let ended = with(session(), json!({"endTime": "2025-03-01T09:30:00Z", "outputPreview": "ok"}));
    assert_eq!(accepted::<Session>(ended), built.with_end_time(start).with_output_preview("ok"));
}

#[test]
fn a_session_is_running_or_completed() {
    let completed: Session = accepted(with(session(), json!({"status": "completed"})));
    assert_eq!(completed.status, SessionStatus::Completed);
    assert_rejected::<Session>(with(session(), json!({"status": "pending"})), "`status`");
}

#[test]
fn a_session_without_a_required_field_or_with_a_bad_time_is_rejected() {
    let keys =
        ["name", "epicSlug", "storySlug", "status", "outputFile", "outputAvailable", "startTime"];
    assert_required::<Session>(session(), &keys);
    assert_rejected::<Session>(with(session(), json!({"startTime": "today"})), "`startTime`");
}

#[test]
fn each_exported_schema_validates_on_its_own() {
    for (source, valid) in [
        (Task::json_schema(), full_task()),
        (Story::json_schema(), story()),
        (Epic::json_schema(), epic()),
        (EpicChild::json_schema(), json!({"id": "auth", "blockedBy": []})),
        (ClaudeCodeTask::json_schema(), claude_task()),
        (Session::json_schema(), session()),
    ] {
        let schema = jsonschema::draft202012::new(&serde_json::from_str(source).unwrap()).unwrap();
        assert!(schema.is_valid(&valid), "{valid}");
        assert!(!schema.is_valid(&json!({})), "{source}");
    }
}
