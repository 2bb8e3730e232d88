# Has Parca scrape the example service, with its default paths and times.
object_storage:
  bucket:
    type: FILESYSTEM
    config:
      directory: /tmp/parca-data
scrape_configs:
  - job_name: shop
    static_configs:
      - targets: ["shop:6060"]
    authorization:
      credentials: change-me
