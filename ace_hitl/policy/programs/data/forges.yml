# GitHub's and GitLab's commands. They only fetch from the host that the user has logged in to.

_gh-fetch:
  kind: fetches
  stake: reads from GitHub
  style: equals
  text: -t --template --json -L --limit
  options:
    -R --repo: '/[\w.-]+\/[\w.-]+/'
    -q --jq: {value: text, when: {'.*(?<![\w.])(env|ENV)\b.*': {kind: credentials, stake: "shows variables, which may hold credentials"}}}
    -w --web: {kind: unknown, stake: opens a browser}
  operands: text...
  when: {'(?!https://github\.com/)(?=.*://|[^@]*@.*:).*': {kind: outward, stake: "contacts {value}"}}

gh: {style: global equals, options: {-R --repo: '/[\w.-]+\/[\w.-]+/'}}
gh pr|issue view|status: {like: _gh-fetch, flags: -c --comments --conflict-status}
gh pr|issue list|ls:
  like: _gh-fetch
  flags: -d --draft
  text: -a --assignee -A --author --app -B --base -H --head -l --label -S --search -s --state -m --milestone --mention --type
gh pr diff: {like: _gh-fetch, flags: --name-only --patch, text: --color -e --exclude}
gh pr checks: {like: _gh-fetch, flags: --watch --fail-fast --required, text: -i --interval}
gh run view|watch: {like: _gh-fetch, flags: --log --log-failed --exit-status -v --verbose --compact, text: -a --attempt -j --job -i --interval}
gh run list|ls:
  like: _gh-fetch
  flags: -a --all
  text: -b --branch -c --commit --created -e --event -s --status -u --user -w --workflow
gh workflow|release|label|cache|ruleset list|ls|view:
  like: _gh-fetch
  flags: -a --all -y --yaml --exclude-drafts --exclude-pre-releases
  text: -r --ref -S --search --sort --order
gh repo view|list:
  like: _gh-fetch
  flags: --fork --source --archived --no-archived
  text: -b --branch -l --language --topic --visibility
  operands: '/(https:\/\/github\.com\/)?[\w.-]+(\/[\w.-]+)?/'
gh search code|commits|issues|prs|repos:
  like: _gh-fetch
  flags: --merged --draft --include-prs --archived
  text: --owner --state --author --assignee --label --language --filename --extension --match --sort --order --created
    --updated --closed --merged-at --base --head --involves --mentions --review --review-requested --topic --stars
    --commenter --comments --milestone --reviewed-by --checks --visibility --license --size
gh gist view|list: {like: _gh-fetch, flags: -r --raw --files --public, text: -f --filename}
gh project list|view|item-list|field-list: {like: _gh-fetch, text: --owner --format}
gh status: {like: _gh-fetch, text: -o --org -e --exclude}
gh version|help: {kind: reads, operands: name...}
gh api:
  like: _gh-fetch
  flags: --paginate --slurp -i --include --silent
  text: --cache -p --preview
  options:
    -H --header: '/(?i:accept|x-github-api-version): *[\w.+\/-]+/'
    -X --method: {value: text, when: {'(?!(?i:get)$).*': {kind: outward, stake: "sends a {value} request to GitHub"}}}
    -f --raw-field -F --field: text
    --input: {value: mentions, kind: outward, stake: ["sends data to {0} on GitHub", sends data to GitHub]}
    --hostname: {value: text, kind: outward, stake: "contacts {value}"}
  operands: text
  when: {'.*://.*|//.*': {kind: outward, stake: "contacts {value}"}}
  reader: github.api
gh pr checkout|co:
  kind: rewrites
  stake: ["switches to the branch of pull request {0}", switches to a pull request's branch]
  flags: --detach
  text: -b --branch
  options: {-f --force: {kind: destroys, stake: resets the local branch}}
  operands: '/\w[\w.\/-]*|https:\/\/github\.com\/.*/'
gh auth status:
  kind: fetches
  stake: checks the login
  flags: -a --active
  options: {-t --show-token: {kind: credentials, stake: shows the token}}
gh auth token: {like: _any, kind: credentials, stake: shows the token}
gh auth login|logout|refresh|switch|setup-git|git-credential: {like: _login}
gh secret|variable|ssh-key|gpg-key: {like: _any, kind: credentials, stake: shows or changes secrets on GitHub}
gh alias|config: {like: _settings}
gh extension|extensions|ext: {like: _download}
gh repo clone: {like: _any, kind: outward, stake: ["downloads {0}", downloads a repository]}
gh run|release download: {like: _any, kind: outward, stake: downloads files from GitHub}

_gh-send:
  like: _any
  kind: outward
  style: open equals
  text: -t --title -b --body -B --base -H --head -l --label --assignee --reviewer --subject --comment= -R --repo --notes --ref
  options: {-F --body-file --notes-file: reads}
gh pr create|new: {like: _gh-send, stake: opens a pull request}
gh pr comment: {like: _gh-send, stake: ["comments on pull request {0}", comments on the pull request]}
gh pr review: {like: _gh-send, stake: ["reviews pull request {0}", reviews the pull request]}
gh pr merge: {like: _gh-send, stake: ["merges pull request {0}", merges the pull request]}
gh pr close: {like: _gh-send, stake: ["closes pull request {0}", closes the pull request]}
gh pr edit|ready|reopen|update-branch|lock|unlock|revert: {like: _gh-send, stake: ["changes pull request {0}", changes the pull request]}
gh issue create|new: {like: _gh-send, stake: opens an issue}
gh issue comment: {like: _gh-send, stake: ["comments on issue {0}", comments on an issue]}
gh issue close|edit|reopen|transfer|pin|unpin|lock|unlock|develop: {like: _gh-send, stake: ["changes issue {0}", changes an issue]}
gh workflow run: {like: _gh-send, stake: ["starts the workflow {0}", starts a workflow]}
gh workflow enable|disable: {like: _gh-send, stake: turns a workflow on or off}
gh run rerun|cancel: {like: _gh-send, stake: ["restarts or stops run {0}", restarts or stops a run]}
gh release create|upload|edit: {like: _gh-send, stake: ["publishes release {0}", publishes a release]}
gh gist create|edit: {like: _any, kind: outward, stake: ["publishes {operands}", publishes a gist]}
gh repo create|fork|edit|rename|archive|sync: {like: _gh-send, stake: makes or changes a repository on GitHub}
gh label create|edit|clone: {like: _gh-send, stake: changes labels on GitHub}
gh repo|release|issue|run|gist|label|cache delete: {like: _any, kind: destroys, stake: ["deletes {0} on GitHub", deletes it on GitHub]}

glab mr|issue|ci|release view|list|diff|status|get|trace:
  kind: fetches
  stake: reads from GitLab
  style: equals
  flags: -c --comments -A --all --closed -M --merged --raw
  text: -F --output -P --per-page --page --assignee --author -l --label --search -b --branch --source-branch --target-branch
  options: {-R --repo: '/[\w-]+(\/[\w.-]+)+/'}
  operands: '/\w[\w.\/-]*/...'
glab mr checkout: {kind: rewrites, stake: switches to a merge request's branch, operands: name}
glab mr|issue|ci|release create|note|update|merge|approve|close|reopen|run|retry|cancel|delete:
  {like: _any, kind: outward, stake: changes the project on GitLab}
glab api: {like: _any, kind: outward, stake: sends a request to GitLab}
glab auth|variable|token: {like: _login}
