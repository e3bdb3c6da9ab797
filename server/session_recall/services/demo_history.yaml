# The history that `session-recall demo` searches. An entry has the fields of a Session; a sitting is a run of turns.
- id: 7c1e4b52-93ad-4f06-b8e1-2d5a60c7f913
  agent: claude-code
  title: Fix duplicate charges from retried webhooks
  project: /code/shop-api
  model: claude-sonnet-4-5
  branch: fix/double-charge
  resume: cd /code/shop-api && claude --resume 7c1e4b52-93ad-4f06-b8e1-2d5a60c7f913
  sittings:
    - days_ago: 3
      at: "10:05"
      turns:
        - user: Three orders were charged twice overnight. Can you find out why?
        - assistant: I'll compare the payment log with the handler that captures a charge.
        - {tool: Bash, call: "grep order=48213 logs/payments.log"}
        - result: |
            02:14:07 event=evt_81 order=48213 capture ok 11.4s
            02:14:17 event=evt_81 order=48213 capture ok 0.9s
        - {tool: Read, call: shop/webhooks.py, files: [/code/shop-api/shop/webhooks.py]}
        - result: |
            async def on_payment(event):
                await capture(event.order_id)
                await send_receipt(event.order_id)
                return Response(status=200)
        - assistant: |
            The duplicate charges come from **webhook retries**. The provider waits 10 seconds for an answer,
            `send_receipt` took 11, so it delivered `evt_81` again and `on_payment` captured the order a second time.
        - user: Should we put a Redis lock around it?
        - assistant: |
            I'd use an idempotency key in Postgres instead.

            | Option | Survives a restart | Commits with the order |
            |---|---|---|
            | Redis lock | no, and it expires | no |
            | Unique `event_id` row | yes | yes |

            ```sql
            INSERT INTO processed_events (event_id) VALUES ($1) ON CONFLICT DO NOTHING RETURNING 1;
            ```

            If no row comes back, the event was handled already and we just answer 200.
        - user: Agreed, go with the table. Check whether the other handlers have the same hole.
        - {tool: Task, call: Audit every webhook handler for side effects that run twice}
        - result: on_refund is unsafe too. on_shipment only sets a status, which is harmless.
        - {tool: Edit, call: "shop/webhooks.py: wrap on_payment and on_refund in claim_event", files: [/code/shop-api/shop/webhooks.py]}
        - result: Updated shop/webhooks.py
        - assistant: Payments and refunds now claim the event first. Receipts are still sent inside the request.

- id: agent-a41f9c07
  agent: claude-code
  source: subagent
  parent_id: 7c1e4b52-93ad-4f06-b8e1-2d5a60c7f913
  relation: subagent
  project: /code/shop-api
  model: claude-haiku-4-5
  sittings:
    - days_ago: 3
      at: "10:13"
      turns:
        - user: Audit every webhook handler for side effects that run twice
        - {tool: Grep, call: "async def on_ in shop/"}
        - result: on_payment, on_refund, on_shipment
        - assistant: "`on_refund` is unsafe too: it credits the balance on each delivery. `on_shipment` only sets a status."

- id: e5d08a36-1b7f-4c29-a4d3-96f0b2c8e471
  agent: claude-code
  title: Fix duplicate charges from retried webhooks
  parent_id: 7c1e4b52-93ad-4f06-b8e1-2d5a60c7f913
  relation: continuation
  project: /code/shop-api
  model: claude-sonnet-4-5
  branch: fix/double-charge
  resume: cd /code/shop-api && claude --resume e5d08a36-1b7f-4c29-a4d3-96f0b2c8e471
  sittings:
    - days_ago: 3
      at: "10:40"
      turns:
        - summary: "So far: retried events captured orders twice. A processed_events table now guards payments and refunds. Open: receipts."
        - user: Move the receipts out of the request and add a regression test.
        - {tool: Write, call: tests/test_webhooks.py, files: [/code/shop-api/tests/test_webhooks.py]}
        - result: Created tests/test_webhooks.py
        - {tool: Bash, call: pytest tests/test_webhooks.py -q}
        - result: 4 passed in 1.82s
        - {tool: Bash, call: git commit -am "Claim each webhook event once"}
        - result: "[fix/double-charge 4f2a9c1] Claim each webhook event once"
        - assistant: |
            Receipts go through the job queue, so the handler answers in about 40 ms. Left to do:

            1. Refund the three orders by hand.
            2. Prune `processed_events` after 30 days.

- id: 019a3f6e-52c4-7d10-8b3a-c47e91d05f28
  agent: codex
  title: Flaky checkout test in CI
  project: /code/shop-api
  model: gpt-5-codex
  resume: codex resume 019a3f6e-52c4-7d10-8b3a-c47e91d05f28
  sittings:
    - days_ago: 0
      at: "09:10"
      turns:
        - user: test_coupon_expires_today fails in CI some evenings and never on my laptop. Why?
        - {tool: shell, call: "TZ=Pacific/Auckland pytest -k coupon_expires -q"}
        - result: "FAILED tests/test_checkout.py::test_coupon_expires_today - AssertionError: CouponExpired not raised"
        - assistant: |
            It is a timezone bug, not a flaky test. `is_expired` compares the local date with a UTC timestamp.

            ```diff
            - return self.expires_at.date() < date.today()
            + return self.expires_at < datetime.now(UTC)
            ```
        - user: Apply it, and freeze the clock in that test.
        - {tool: apply_patch, call: "shop/coupons.py, tests/test_checkout.py", files: [/code/shop-api/shop/coupons.py, /code/shop-api/tests/test_checkout.py]}
        - result: Updated 2 files
        - assistant: Done. The test pins the clock to 23:30 UTC and passes in every timezone I tried.

- id: 3b9d27f0-6e15-48ca-9f72-08a1d4e6b5c3
  agent: cursor
  title: Dark mode flashes white on load
  project: /code/storefront
  model: claude-sonnet-4-5
  sittings:
    - days_ago: 1
      at: "15:20"
      turns:
        - user: In dark mode the page flashes white for a moment on every reload.
        - {tool: read_file, call: src/useTheme.ts, files: [/code/storefront/src/useTheme.ts]}
        - result: "useEffect(() => { root.dataset.theme = localStorage.theme }, [])"
        - assistant: |
            `useTheme` sets the theme in an effect, which runs after the first paint. Set it in the head instead:

            ```html
            <script>document.documentElement.dataset.theme = localStorage.theme ?? "light"</script>
            ```
        - user: That fixed it, but our Content-Security-Policy blocks inline scripts in production.
        - assistant: Add the script's SHA-256 hash to `script-src`. Don't allow `unsafe-inline` for one line.

- id: 52f8c1ad-0d47-4e93-b6a5-7c3e19f4d820
  agent: gemini
  title: Slow order history query
  project: /code/shop-api
  model: gemini-2.5-pro
  sittings:
    - days_ago: 12
      at: "14:00"
      turns:
        - user: The order history page takes four seconds for big customers. Is it Postgres?
        - {tool: run_shell_command, call: "psql -f explain_history.sql"}
        - result: "Seq Scan on orders (rows=2140332)  Execution Time: 3874 ms"
        - assistant: |
            Yes: it scans two million orders and then sorts them. This index serves both the filter and the order:

            ```sql
            CREATE INDEX CONCURRENTLY orders_by_customer ON orders (customer_id, created_at DESC);
            ```
        - user: Down to 9 ms. Page 200 is still slow, though.
        - assistant: OFFSET reads every row that it skips. Use keyset pagination on `(created_at, id)`.

- id: a80c5e19-f2b6-4371-8d4e-5b97c3a1e06d
  agent: vscode
  title: Shrink the Docker image
  project: /code/shop-api
  model: gpt-5
  sittings:
    - days_ago: 26
      at: "11:30"
      turns:
        - user: Our Docker image is 1.3 GB and deploys are slow. What can go?
        - assistant: |
            The compiler, mostly. Use a multi-stage build and copy only the virtual environment:

            ```dockerfile
            FROM python:3.12-slim
            COPY --from=build /opt/venv /opt/venv
            ```
        - user: "Now it fails with ImportError: libpq.so.5: cannot open shared object file"
        - assistant: The slim image lacks the Postgres client library. Install `libpq5` in the last stage, not `libpq-dev`.
        - user: Works, 190 MB.

- id: home_7d41c2e9
  agent: hermes
  source: telegram
  profile: personal
  title: Around the house
  model: claude-sonnet-4-5
  resume: hermes -p personal --resume home_7d41c2e9
  sittings:
    - days_ago: 16
      at: "19:45"
      turns:
        - user: The Wi-Fi keeps dropping in the bedroom. The router is two walls away.
        - assistant: Try channel 1 or 11 on 2.4 GHz before buying anything. If that fails, one wired access point beats a repeater.
        - user: Channel 11 did it. No drops all evening.
    - days_ago: 9
      at: "08:15"
      turns:
        - user: My sourdough starter smells like nail polish remover. Is it dead?
        - assistant: No, just hungry. Keep 20 g and feed it 100 g each of flour and water, twice a day until it doubles in six hours.
        - user: I only have rye flour.
        - assistant: Rye is even better for reviving it.
    - days_ago: 1
      at: "20:30"
      turns:
        - user: The dishwasher stops with error E24 and there is water in the bottom.
        - assistant: That code usually means it can't drain. Switch it off, clean the filter, then look under the pump cover.
        - user: A cherry stone in the pump. It drains again.
        - assistant: Good. Check that the cover clicked back in, or the error will return.

- id: ops_b3f06a58
  agent: hermes
  source: cli
  profile: work
  title: Nightly database backups
  project: /code/infra
  model: claude-sonnet-4-5
  resume: hermes -p work --resume ops_b3f06a58
  sittings:
    - days_ago: 2
      at: "16:10"
      turns:
        - user: Set up nightly Postgres backups. I want to know that they restore, not just that they ran.
        - {tool: write_file, call: backup.sh, files: [/code/infra/backup.sh]}
        - result: Wrote 31 lines
        - assistant: "`backup.sh` pipes `pg_dump` into restic at 02:30. How long should we keep the snapshots?"
        - user: Two weeks of dailies and a year of monthlies.
        - assistant: |
            Retention is set:

            ```sh
            restic forget --keep-daily 14 --keep-monthly 12 --prune
            ```

            Each morning I'll restore the latest snapshot into a scratch database and count its rows.

- id: cron_restore_check_5e92
  agent: hermes
  source: cron
  profile: work
  title: Restore check
  project: /code/infra
  model: claude-haiku-4-5
  sittings:
    - days_ago: 0
      at: "06:00"
      turns:
        - user: Restore last night's backup into the scratch database and report anything odd.
        - {tool: terminal, call: ./restore-check.sh}
        - result: "restored in 212 s; orders=2163940; disk 81% used"
        - assistant: The backup restored and the row counts match. The backup disk is 81% full.

- id: 68d2f4b7-3a90-4c5e-91b8-e07a6c2d5f14
  agent: chatgpt
  title: A week in Portugal by train
  model: gpt-5
  sittings:
    - days_ago: 40
      at: "21:00"
      turns:
        - user: Plan a week in Portugal in May, by train only. I like walking and hate changing hotels.
        - assistant: |
            Two bases are enough:

            - **Lisbon**, 4 nights, with a day in Sintra
            - **Porto**, 3 nights, with a day on the Douro line to Pinhão
        - user: I'd rather have the extra night in Porto. How do I say that I don't eat meat?
        - assistant: Then 3 nights in Lisbon and 4 in Porto, and fly home from there. Say *não como carne*.

- id: c94a70e3-85d1-4b2f-a6c0-1f3e8d7b9a25
  agent: claude-ai
  title: Half marathon plan
  sittings:
    - days_ago: 5
      at: "07:40"
      turns:
        - user: I run 20 km a week and have a half marathon in twelve weeks. Three runs a week at most.
        - assistant: One easy run, one tempo run and one long run. Grow the long run from 9 km to 18 km, and ease off every fourth week.
        - user: Long runs have to be on Sunday. My goal is under two hours.
        - assistant: That is 5:41 per km. Run the tempo on Wednesday at about that pace, and keep Sunday near 6:30.
