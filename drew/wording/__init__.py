"""Every sentence that DREW says to people. Each function returns mrkdwn, with its arguments escaped."""
