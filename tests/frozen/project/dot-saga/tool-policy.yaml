policies:
  implementation:
    allow: ['*']
    rate_limit:
      WebFetch: 10/hour # Fetching is slow.
