DATABASE = "parcels.db"
LABEL_DIR = "/srv/labels"
STATUS_URL = "https://status.example.com/health"
CARRIER_TOKEN = "ghp_FAKE0000planted0for0the0sample000000"
