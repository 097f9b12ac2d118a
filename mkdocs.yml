site_name: tazuna-pulumi
site_dir: build/manual
strict: true
use_directory_urls: false  # So the site also opens from disk.
hooks: [devtools/manual.py]

theme:
  name: mkdocs
  highlightjs: false  # It would come from another host.
  navigation_depth: 3

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

# The hook makes these pages, for files outside docs/ that the manual links to.
not_in_nav: /repository/

nav:
  - Home: index.md
  - tutorial.md
  - Guides:
      - guides/environments.md
      - guides/log-in.md
      - guides/restart.md
      - guides/lock.md
      - guides/roll-back.md
      - guides/ci.md
      - guides/in-cluster.md
      - guides/watch.md
      - guides/recover.md
      - guides/compose.md
      - guides/generate.md
      - guides/merge.md
      - guides/move-in.md
      - guides/external-secrets.md
      - guides/hand-over.md
      - guides/other-stacks.md
      - guides/other-languages.md
      - guides/write-a-provider.md
  - Sources:
      - All sources: sources/index.md
      - sources/vault.md
      - sources/onepassword.md
      - sources/clouds.md
      - sources/infisical.md
      - sources/command.md
      - sources/local.md
  - Reference:
      - reference/files.md
      - reference/templates.md
      - reference/api.md
      - reference/cli.md
      - reference/checks.md
      - reference/security.md
      - reference/pulumi.md
      - reference/compatibility.md
      - performance.md
