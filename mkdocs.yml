# `make docs` builds the manual in build/site. Neither building nor reading it needs a network.
site_name: svmclass
site_dir: build/site
use_directory_urls: false  # so that the links work when the pages are opened from disk

# Any warning, such as a broken link or anchor, fails the build.
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # it would be loaded from the web; Pygments colours the code instead
  navigation_depth: 3
extra_css: [style.css]

markdown_extensions:
  - attr_list
  - codehilite: {guess_lang: false, noclasses: true}
  - toc: {permalink: true}

hooks:
  - docs/hooks/reference.py
  - docs/hooks/repository_links.py
  - docs/hooks/gallery.py
extra:
  run_examples: !ENV [SVMCLASS_RUN_EXAMPLES, true]  # false spares the gallery's minute or two
exclude_docs: /hooks/
not_in_nav: /repository/

nav:
  - index.md
  - How to:
      - getting-started.md
      - inputs.md
      - derivatives.md
      - quality.md
      - connectomes.md
      - change.md
      - targets.md
      - sites.md
      - rbf.md
      - risks.md
      - signal.md
      - searchlight.md
      - learning-curve.md
      - batch.md
      - figures.md
      - outputs.md
      - nipype.md
      - slurm.md
  - gallery.md
  - Methods and evidence:
      - methods.md
      - validation.md
      - performance.md
  - Reference:
      - Overview: reference.md
      - reference/commands.md
      - reference/options.md
      - reference/python.md
      - reference/nipype.md
  - Development:
      - architecture.md
