# The manual, which `make docs` builds with Zensical.
site_name: marsql
site_description: Text-to-SQL agents that explore your database, run their SQL and check it

# The site loads nothing from another host, so it has no web fonts and no `repo_url`.
theme:
  font: false
  features: [navigation.tabs, navigation.footer, content.code.copy]

markdown_extensions:
  - toc: {permalink: true}
  - pymdownx.highlight
  - pymdownx.superfences

nav:
  - Start:
      - index.md
      - start/tutorial.md
  - How-to:
      - how-to/choose-a-model.md
      - how-to/connect.md
      - how-to/spreadsheets.md
      - how-to/learn.md
      - how-to/web-page.md
      - how-to/chat.md
      - how-to/correct-answers.md
      - how-to/serve.md
      - how-to/tenants.md
      - how-to/embed.md
      - how-to/audit.md
      - how-to/mcp.md
      - how-to/deploy.md
      - how-to/kubernetes.md
      - how-to/size.md
      - how-to/monitor.md
      - how-to/evaluate.md
      - how-to/train.md
      - how-to/train-on-a-cluster.md
  - Concepts:
      - concepts/index.md
      - concepts/recipes.md
      - concepts/grounding.md
      - concepts/answers.md
      - concepts/glossary.md
  - Extend:
      - extend/index.md
      - extend/recipe.md
      - extend/selector.md
      - extend/engine.md
      - extend/database.md
      - extend/reward.md
  - Reference:
      - reference/cli.md
      - reference/api.md
      - reference/settings.md
      - reference/models.md
      - reference/engines.md
      - reference/styles.md
      - reference/sandbox.md
      - reference/databases.md
      - reference/files.md
      - reference/trino.md
      - reference/access.md
      - reference/values.md
      - reference/conversation.md
      - reference/memory.md
      - reference/learn.md
      - reference/operations.md
      - reference/compose.md
      - reference/monitoring.md
      - reference/evaluation.md
      - reference/formats.md
      - reference/training.md
      - reference/training-cluster.md
  - Project:
      - project/architecture.md
      - project/contributing.md
      - project/benchmarks.md
      - project/what-has-been-run.md
