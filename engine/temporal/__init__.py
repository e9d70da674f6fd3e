"""Everything that uses Temporal. Nothing else imports temporalio, which is an optional extra."""
