project: cafe

development_status:
  # Epic 1: Ordering
  epic-1: in-progress
  1-1-menu: done  # merged early
  1-2-cart: review
  1-10-tips: backlog
  1-11-music: cancelled
  epic-1-retrospective: optional
