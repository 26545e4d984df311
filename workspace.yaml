load_from:
  - python_file:
      relative_path: definitions.py
      working_directory: .
      # A command's run names this location, so that the UI can execute it again.
      location_name: crawl_assets
