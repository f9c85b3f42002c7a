- id: bayes-sym
  name: bayes-sym check
  description: Check the formulas in documents, and the claims in model files
  entry: bayes-sym check
  language: python
  files: (?i)\.(bayes|md|markdown|mdx|qmd|rmd|rnw|tex|ipynb)$
  require_serial: true
