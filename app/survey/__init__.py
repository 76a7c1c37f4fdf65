"""`cranepilot inspect`: going through images and videos, and reporting what they show."""
